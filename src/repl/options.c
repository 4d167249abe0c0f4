#include "repl/options.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

void options_print_usage(FILE *stream)
{
    fputs(
        "usage: gridsh [options] [script [args]]\n"
        "  script.lua       run plain Lua\n"
        "  script.gsh       run a file as if typed at the prompt, as is piped input\n"
        "  program.cu ...   build and run a whole program; its arguments follow its sources\n"
        "  -                run standard input as plain Lua\n"
        "  -e code          run a line of Lua\n"
        "  -l [name=]module require a module into a global\n"
        "  -i               open the prompt afterwards\n"
        "  --json FILE      write every report to FILE, as a line of JSON; - is the standard "
        "output\n"
        "  --append-json FILE\n"
        "                   the same, after what FILE holds\n"
        "  --watch          run the script or program again whenever a file that it read is saved\n"
        "  --doctor         try the driver, the GPU and the compilers, and say what is missing\n"
        "  -v, --version    show the version\n"
        "  -h, --help       show this\n"
        "  --device WHICH   auto (GPU 0, else the emulator), cpu (the emulator), or a GPU's "
        "number;\n"
        "                   GRIDSH_DEVICE sets the default\n"
        "for a whole program:\n"
        "  -DNAME=VALUE, -IFOLDER, -O2, -std=c++20, -fopenmp, --use_fast_math, -lcublas, -lcurand\n"
        "                   as for nvcc\n"
        "  --checks WHICH   of its launches: all, first (the default), guard or none\n"
        "  --stop-before LAUNCH, --stop-after LAUNCH\n"
        "                   end at a launch, given by its number or its kernel's name\n"
        "for grading:\n"
        "  --grade PATH ... write a CSV of verdicts on a class's folder, or on single sources\n"
        "  --with SCRIPT    judge by this script, which gets each submission's path as arg[1]\n"
        "  --time-limit SECONDS, --memory-limit SIZE\n"
        "                   for each submission; 60 and 2G by default\n"
        "  --jobs N         grade N submissions at a time\n"
        "  --keep FOLDER    save each submission's output and reports there\n"
        "  --single         take a folder as one student's, not as a class\n"
        "  --no-header, --header-only\n"
        "                   for joining the rows of several commands\n",
        stream);
}

static bool choose_device(Options *options, const char *origin, const char *word, Error *err)
{
    return choice_parse(&options->device, word) ||
           fail(err, ERROR_ARGUMENT, "%s must be auto, cpu or a GPU's number, not '%s'", origin,
                word);
}

static bool is_for_program(const char *option)
{
    static const char *const starts[] = {
        "-D", "-I", "-O", "-std=", "-arch=", "-fopenmp", "--use_fast_math", "--checks", "--stop-"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(option, starts[i]))
            return true;
    return text_is_one_of(option, "-lcublas -lcurand");
}

static bool is_for_grading(const char *option)
{
    Phrase name;
    snprintf(name.chars, sizeof name.chars, "%.*s", (int)strcspn(option, "="), option);
    return text_is_one_of(name.chars, "--with --time-limit --memory-limit --jobs --keep") ||
           text_is_one_of(option, "--single --no-header --header-only");
}

/* Reads the option at argv[*index], and moves past its value if that stands apart. */
static bool parse_option(char **argv, int *index, Options *out, const char **device, Error *err)
{
    const char *option = argv[*index];
    bool is_action = option[1] == 'e' || (option[1] == 'l' && !is_for_program(option));
    if (is_action || text_equal(option, "--device")) {
        const char *value = is_action && option[2] ? option + 2 : argv[++*index];
        if (!value)
            return fail(err, ERROR_ARGUMENT, "%s needs a value", option);
        if (is_action)
            VEC_PUSH(&out->actions, (Action){option[1], value});
        else
            *device = value;
    } else if (text_starts_with(option, "--device=")) {
        *device = option + strlen("--device=");
    } else if (text_is_one_of(option, "--json --append-json")) {
        out->appends_json = text_equal(option, "--append-json");
        if (!(out->json_path = argv[++*index]))
            return fail(err, ERROR_ARGUMENT, "%s needs the name of a file", option);
    } else if (text_starts_with(option, "--json=")) {
        out->json_path = option + strlen("--json=");
    } else if (is_for_program(option)) {
        VEC_PUSH(&out->program_options, option);
        if (text_is_one_of(option, "-D -I --checks --stop-before --stop-after")) {
            if (!argv[++*index])
                return fail(err, ERROR_ARGUMENT, "%s needs a value", option);
            VEC_PUSH(&out->program_options, argv[*index]);
        }
    } else if (is_for_grading(option)) {
        VEC_PUSH(&out->grade_options, option);
        if (text_is_one_of(option, "--with --time-limit --memory-limit --jobs --keep")) {
            if (!argv[++*index])
                return fail(err, ERROR_ARGUMENT, "%s needs a value", option);
            VEC_PUSH(&out->grade_options, argv[*index]);
        }
    } else if (text_equal(option, "--grade")) {
        out->grade = true;
    } else if (text_equal(option, "--watch")) {
        if (out->watch)
            return fail(err, ERROR_ARGUMENT, "--watch is given twice");
        out->watch = *index;
    } else if (text_equal(option, "-i")) {
        out->interactive = true;
    } else if (text_is_one_of(option, "-v --version")) {
        out->version = true;
    } else if (text_equal(option, "--doctor")) {
        out->doctor = true;
    } else if (text_is_one_of(option, "-h --help")) {
        out->help = true;
    } else {
        return fail(err, ERROR_ARGUMENT, "unknown option '%s'", option);
    }
    return true;
}

static bool check_supervising(const Options *options, char **argv, Error *err)
{
    if (options->grade_options.count && !options->grade)
        return fail(err, ERROR_ARGUMENT, "%s goes with --grade", options->grade_options.items[0]);
    if (options->grade && (options->watch || options->actions.count || options->interactive ||
                           options->doctor || options->version || options->json_path))
        return fail(err, ERROR_ARGUMENT,
                    "--grade goes with no --watch, --json, --doctor, -e, -l, -i or -v");
    if (options->watch && (!options->script || text_equal(argv[options->script], "-")))
        return fail(err, ERROR_ARGUMENT, "--watch needs the file of a script or a program");
    return !options->watch || !options->interactive ||
           fail(err, ERROR_ARGUMENT, "--watch goes with no -i");
}

bool options_parse(int argc, char **argv, Options *out, Error *err)
{
    *out = (Options){.device.wanted = CHOICE_AUTO};
    const char *device = NULL;
    int index = 1;
    for (; index < argc; index++) {
        if (argv[index][0] != '-' || !argv[index][1]) {
            if (!out->grade)
                break;
            VEC_PUSH(&out->submissions, argv[index]);
            continue;
        }
        if (text_equal(argv[index], "--")) {
            index++;
            break;
        }
        if (!parse_option(argv, &index, out, &device, err))
            return false;
    }
    for (; out->grade && index < argc; index++)
        VEC_PUSH(&out->submissions, argv[index]);
    out->script = index < argc ? index : 0;
    if (!out->help && !check_supervising(out, argv, err))
        return false;
    if (out->doctor && (out->script || out->actions.count || out->interactive))
        return fail(err, ERROR_ARGUMENT, "--doctor goes with no script, -e, -l or -i");

    if (device)
        return choose_device(out, "--device", device, err);
    device = getenv("GRIDSH_DEVICE");
    return !device || !*device || choose_device(out, "GRIDSH_DEVICE", device, err);
}
