-- The lexer, the bracket matcher and the declaration parser, by themselves.
local declaration = require "gridsh.cxx.declaration"
local t = require "harness"
local tokens = require "gridsh.cxx.tokens"

local function spelt(text)
    return tokens.spelling(tokens.of_source(text), "|")
end

-- What each pair of brackets holds, in the order of the openers.
local function pairs_in(text)
    local list, found = tokens.of_source(text), {}
    for at, token in ipairs(list) do
        if tokens.last_of(list, at) > at then
            local closer = list[tokens.last_of(list, at)]
            t.equal(closer.span, -token.span)
            table.insert(found, text:sub(token.from, closer.to))
        end
    end
    return found
end

local function names_and_types(parameters)
    local list = {}
    for i, parameter in ipairs(parameters) do
        list[i] = (parameter.name or "?") .. ": " .. parameter.type
    end
    return list
end

t.test("literals are single tokens, whatever they hold", function()
    t.equal(spelt "1'000'000u+0x1p-3f-.5e+2", "1'000'000u|+|0x1p-3f|-|.5e+2")
    t.equal(spelt [[f("a\"; //", '\'', '"')]], [[f|(|"a\"; //"|,|'\''|,|'"'|)]])
    t.equal(spelt 'u8R"x(a)"\n#b)x";R', 'u8R"x(a)"\n#b)x"|;|R')
    t.equal(spelt '"open\nnext', '"open|next')
    t.equal(spelt "a::b<<c>>d->e<=f&&g\0h", "a|::|b|<<|c|>|>|d|->|e|<=|f|&&|g|\0|h")
end)

t.test("comments, and the text under #if 0, give no tokens", function()
    t.equal(spelt "a /* { \n #x */ b // ; \\\n still\nc", "a|b|c")
    t.equal(
        spelt "#if 0 // off\nit's {\n#if 1\n#else\nx\n#endif\n#elif 0 + N\na\n#endif\nb",
        "#if 0 // off|#elif 0 + N|a|#endif|b"
    )
    t.equal(spelt "#if 0 || A\na\n#endif", "#if 0 || A|a|#endif")
end)

t.test("a directive is one token, with its place, and has tokens of its own", function()
    local text = 'x\n# /* c\n */ define S(a) #a \\\r\n  "/*" \'"\' // z\ny'
    local list = tokens.of_source(text)
    t.equal({ #list, list[2].word, list[2].subject }, { 3, "define", "S" })
    t.equal({ list[1].line, list[2].line, list[3].line }, { 1, 2, 5 })
    t.equal(text:sub(list[2].from, list[2].to), list[2].text)
    t.equal(tokens.spelling(tokens.of_directive(list[2])), [[define S ( a ) # a "/*" '"']])
end)

t.test("unfinished text is told from whole text", function()
    for _, text in ipairs { "a /* b", "#define A \\", "#define A \\\n", "#if /*", 'R"(a' } do
        t.equal(select(2, tokens.of_source(text)), false, text)
    end
    for _, text in ipairs { "", "a // b", "#define A \\\n 1", '"a', "#" } do
        t.equal(select(2, tokens.of_source(text)), true, text)
    end
    t.equal(select(3, tokens.of_source "{ ( { } { '}' // }"), 2)
end)

t.test("only a real #include has a header", function()
    local headers = {}
    for _, directive in
        ipairs(tokens.directives [[
        #include "a.h" // "no.h"
        # /* c */ include /* d */ <sys//b.h>
        // #include "comment.h"
        const char *s = "#include <string.h>", *r = R"(
        #include "raw.h"
        )";
        #include MACRO
        #include "unclosed.h
        #if 0
        #include "off.h"
        #endif]])
    do
        if directive.header then
            table.insert(headers, directive.header)
        end
    end
    t.equal(headers, { '"a.h"', "<sys//b.h>" })
end)

t.test("brackets pair, and a comparison is not a bracket", function()
    t.equal(pairs_in "a<b<c>>(d[0]){}", { "<b<c>>", "<c>", "(d[0])", "[0]", "{}" })
    t.equal(pairs_in "k<(1 > 2)>", { "<(1 > 2)>", "(1 > 2)" })
    t.equal(pairs_in "f(a < b) > c; x < y; z > w; operator<(p) > q", { "(a < b)", "(p)" })
    t.equal(pairs_in "{ f(a; } ) ]", { "{ f(a; }" })
end)

t.test("a bracket that several branches of an #if open or close counts once", function()
    local text = "#if A\nf() {\n#else\ng[] {\n#endif\n}"
    t.equal(pairs_in(text), { "()", "{\n#else\ng[] {\n#endif\n}", "[]" })
    t.equal(select(3, tokens.of_source "{ {\n#if A\n}\n#elif B\n}\n#else\n}\n#endif\n"), 1)
    t.equal(select(3, tokens.of_source "#if A\n#else\n{\n#endif\n"), 1)
end)

t.test("a list splits at its outermost commas", function()
    local items =
        tokens.split((tokens.of_source "a<b, c> d, f(1, 2), {3, 4}, ',' /* , */, x[5, 6]"))
    for i, item in ipairs(items) do
        items[i] = tokens.spelling(item, "")
    end
    t.equal(items, { "a<b,c>d", "f(1,2)", "{3,4}", "','", "x[5,6]" })
    t.equal(tokens.split {}, {})
end)

t.test("a function's declaration gives its parameters and its template's", function()
    local found = assert(declaration.find_function(
        [[
        void k(int); // void k(int no) {
        template <typename T, class U = P<1, 2>, unsigned N = (4 > 2)>
        __global__ void __launch_bounds__(32) k(const T *__restrict__ in, float (*rows)[N],
            std::pair<T, U>, struct S s, unsigned, typename T::x y[], int n __attribute__((unused)) = M) {
            int k(3);
        }]],
        "k"
    ))
    t.equal(
        names_and_types(found.template_parameters),
        { "T: typename", "U: class", "N: unsigned" }
    )
    t.equal(names_and_types(found.parameters), {
        "in: const T * __restrict__",
        "rows: float ( * ) [ N ]",
        "?: std :: pair < T , U >",
        "s: struct S",
        "?: unsigned",
        "y: typename T :: x [ ]",
        "n: int",
    })
end)
