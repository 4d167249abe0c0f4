-- CUDA's intrinsic functions, where they are more than one instruction.
local forms = require("conformance.forms").new()

forms:functions("__v{abs,absss,neg,negss}{2,4}", "u32 u32")
forms:functions(
    "__v{add,addss,addus,sub,subss,subus,haddu,cmpeq,cmpne,seteq,setne}{2,4}",
    "u32 u32 u32"
)
forms:functions("__v{absdiff,sad,avg,min,max,cmplt,cmpge,setgt,setle}{s,u}{2,4}", "u32 u32 u32")
forms:functions("__{hadd,rhadd}", "s32 s32 s32")
forms:functions("__{uhadd,urhadd}", "u32 u32 u32")
forms:functions("__{ffs,clz,popc}", "s32 s32")
forms:functions("__{ffsll,clzll,popcll}", "s32 s64")
forms:functions("__{vimax3,vimin3,viaddmax,viaddmin}_{s32,s32_relu,s16x2,u16x2}", "u32 u32 u32 u32")
forms:functions("__frsqrt_rn", "f32 f32")

local function moderate(x)
    return math.abs(x) <= 1.5
end
forms:functions("__{expf,exp10f,logf,log2f,log10f,sinf,cosf,tanf}", "f32 f32", {
    tolerance = { relative = 2 ^ -18, absolute = 2 ^ -20, domain = moderate },
})
forms:functions("__fdividef", "f32 f32 f32", { tolerance = { ulps = 2 } })

-- The 16-bit types, through their headers.
for _, format in ipairs { { "f16", "__half", "half" }, { "bf16", "__nv_bfloat16", "bfloat16" } } do
    local name, class, word = table.unpack(format)
    local function of_halves(pattern, signature, call, tolerance)
        local text = call:gsub("%f[%w][abc]%f[%W]", ("__ushort_as_%s(%%0)"):format(word))
        if signature:find("^H") then
            text = ("__%s_as_ushort(%s(%s))"):format(word, class, text)
        end
        forms:functions(pattern .. " of " .. name, signature:gsub("H", name), {
            text = text,
            tolerance = tolerance,
        })
    end
    of_halves("__h{add,sub,mul,add_sat,mul_sat,max,min,max_nan}", "H H H", "$(a, b)")
    of_halves("__hdiv", "H H H", "$(a, b)", { ulps = 1 })
    of_halves("__h{fma,fma_sat,fma_relu}", "H H H H", "$(a, b, c)")
    of_halves("__h{eq,ne,lt,geu}", "s32 H H", "$(a, b)")
    of_halves("__h{isnan,isinf}", "s32 H", "$(a)")
    of_halves(("__%s2{int,uint,short,ll}_{rn,rz,rd,ru}"):format(word), "s64 H", "$(a)")
    of_halves("{hceil,hfloor,hrint,htrunc,__habs,__hneg}", "H H", "$(a)")
    of_halves(
        "h{sqrt,rsqrt,rcp,exp,exp2,exp10,log,log2,log10,sin,cos}",
        "H H",
        "$(a)",
        { ulps = 1 }
    )
    for _, from in ipairs { { "float", "f32" }, { "int", "s32" }, { "ull", "u64" } } do
        forms:functions(("__%s2%s_{rn,rz,rd,ru}"):format(from[1], word), name .. " " .. from[2], {
            text = ("__%s_as_ushort($(a))"):format(word),
        })
    end
end
forms.headers = { "cuda_fp16.h", "cuda_bf16.h" }

return forms
