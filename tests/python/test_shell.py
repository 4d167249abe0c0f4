"""The life of the shell's process: output, interrupts, threads and endings."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np

import gridsh

SPIN = "__global__ void spin(volatile int *flag) { while (*flag == 0) {} }"
PROCESS_ID = 'io.open("/proc/self/stat"):read("n")'


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("it never happened")


def is_running(process_id):
    try:
        return ") Z " not in Path(f"/proc/{process_id}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


class Cue(io.StringIO):
    """A standard output that acts once, when the shell prints `go`."""

    def __init__(self, act):
        super().__init__()
        self.act = act

    def write(self, text):
        super().write(text)
        if self.act and "go\n" in self.getvalue():
            act, self.act = self.act, None
            act()


class Life(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "tmp").mkdir()
        settings = mock.patch.dict(os.environ, TMPDIR=str(self.folder / "tmp"))
        settings.start()
        self.addCleanup(settings.stop)
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.shell = gridsh.Shell()
        self.addCleanup(self.shell.close)

    def left_behind(self):
        return list((self.folder / "tmp").rglob("*"))

    def run_with_cue(self, text, act):
        self.shell.echo = True
        with contextlib.redirect_stdout(Cue(act)):
            self.shell.run(text)

    def press_ctrl_c_in(self, text, after=0.0):
        def press():
            time.sleep(after)
            signal.raise_signal(signal.SIGINT)

        self.shell["kept"] = np.arange(3)
        with self.assertRaises(KeyboardInterrupt):
            self.run_with_cue(text + "\nwent_on = true", press)
        self.shell.echo = False
        self.assertNotIn("went_on", self.shell)
        self.assertEqual(self.shell["kept"].tolist(), [0, 1, 2])

    def test_ctrl_c_stops_a_kernel(self):
        self.shell.run(SPIN + "\nflag = gpu.array({1}, 'i32')\nspin<<<1, 1>>>(flag)")
        self.press_ctrl_c_in("flag:set(0, 0)\nprint('go')\nspin<<<1, 1>>>(flag)", after=0.1)

    def test_ctrl_c_stops_lua_and_commands(self):
        self.press_ctrl_c_in("print('go')\nwhile true do pcall(print, 'more') end")
        self.press_ctrl_c_in("!echo go; sleep 1000")

    def test_ctrl_c_stops_the_compiler(self):
        slow = (
            "template <int N, int M> struct T {"
            "    enum { v = T<N - 1, 2 * M>::v ^ T<N - 1, 2 * M + 1>::v }; };"
            "template <int M> struct T<0, M> { enum { v = M }; };"
            "__global__ void k(int *a) { *a = T<26, 1>::v; }"
        )
        self.press_ctrl_c_in(f"print('go')\ngpu.kernel[[{slow}]]", after=0.3)

    def test_a_program_has_no_input_streams_its_output_and_can_be_stopped(self):
        path = self.folder / "a b.cu"
        path.write_text(
            "#include <stdio.h>\n#include <unistd.h>\n"
            'int main(int n, char **) { printf("%d\\ngo\\n", getchar()); while (n > 1) pause(); }'
        )
        report = self.shell.run(f'run "{path}"')
        self.assertEqual((report["type"], report["status"]), ("program", 0))
        self.assertIn("-1\ngo\n", self.shell.output)
        self.press_ctrl_c_in(f'run "{path}" wait')

    def test_an_exception_from_outside_stops_the_work(self):
        with self.assertRaises(ZeroDivisionError):
            self.run_with_cue("x = 5\nprint('go')\nwhile true do end", lambda: 1 / 0)
        self.assertEqual(self.shell["x"], 5)

    def test_an_interrupt_between_requests_is_forgotten(self):
        os.kill(self.shell.run(PROCESS_ID), signal.SIGINT)
        self.shell.interrupt()
        self.assertEqual(self.shell.run("1"), 1)

    def test_output_is_never_taken_for_an_answer(self):
        line = '{"version": 1, "event": "done", "value": 1}'
        self.assertEqual(self.shell.run(f"print[[{line}]]\nio.stderr:write('\\255');\n2"), 2)
        self.assertEqual(self.shell.output, f"{line}\n\ufffd2\n")
        self.shell.run("!ls -l /proc/self/fd | grep -c pipe:")
        self.assertEqual(self.shell.output, "2\n")

    def test_a_flood_keeps_its_start_and_its_end(self):
        self.shell.run(
            "print('first')\nfor i = 1, 400 do print(('x'):rep(99999)) end\nprint('last')"
        )
        output = self.shell.output
        self.assertEqual((output[:6], output[-5:]), ("first\n", "last\n"))
        self.assertIn("characters are left out", output)
        self.assertLess(len(output), 17_000_000)

    def test_threads_take_turns(self):
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(lambda n: self.shell.run(f"{n} * 2"), range(100)))
        self.assertEqual(answers, list(range(0, 200, 2)))

    def test_a_shell_outlives_the_thread_that_made_it(self):
        with ThreadPoolExecutor(1) as pool:
            shell = pool.submit(gridsh.Shell).result()
        with shell:
            self.assertEqual(shell.run("1"), 1)

    def test_closing_interrupts_another_thread(self):
        mark = self.folder / "mark"
        with ThreadPoolExecutor(1) as pool:
            work = pool.submit(self.shell.run, f"io.open('{mark}', 'w')\nwhile true do end")
            wait_until(mark.exists)
            self.shell.close()
        self.assertEqual(work.exception().kind, "interrupted")

    def test_the_shell_follows_the_working_directory(self):
        self.addCleanup(os.chdir, Path.cwd())
        inner = self.folder / "é x"
        inner.mkdir()
        os.chdir(inner)
        self.shell.run("save gpu.array{1} a.npy")
        (inner / "a.npy").unlink()
        inner.rmdir()
        self.assertEqual(self.shell.run("1"), 1)

    def test_restart_goes_on_in_a_new_shell(self):
        self.assertEqual(self.shell.run("x = 1\nrestart\ny = 2\n{x == nil, y}"), [True, 2])
        self.assertEqual(len(self.left_behind()), 1)

    def test_closing_saves_open_files_and_leaves_nothing(self):
        self.shell["a"] = np.ones(3)
        self.shell.run(f"log = io.open('{self.folder}/log', 'w'); log:write('kept')\na")
        self.assertEqual(len(self.left_behind()), 1)
        self.shell.close()
        self.assertEqual(((self.folder / "log").read_text(), self.left_behind()), ("kept", []))
        self.assertRaisesRegex(gridsh.Error, "closed", self.shell.run, "1")

    def test_quit(self):
        self.shell.run("quit\nprint('never')")
        self.assertEqual((self.shell.closed, self.shell.output), (True, ""))
        self.assertRaisesRegex(gridsh.Error, "has quit", self.shell.run, "1")

    def test_os_exit(self):
        with self.assertRaisesRegex(gridsh.Error, "exited with status 3") as caught:
            self.shell.run("print('bye')\nos.exit(3)")
        self.assertEqual((caught.exception.kind, self.shell.output), ("ended", "bye\n"))

    def test_a_killed_shell(self):
        os.kill(self.shell.run(PROCESS_ID), signal.SIGKILL)
        self.assertRaisesRegex(gridsh.Error, "signal", self.shell.__setitem__, "a", np.ones(3))
        self.assertEqual(self.left_behind(), [])

    def test_a_forgotten_shell_is_closed(self):
        self.assertFalse(is_running(gridsh.Shell().run(PROCESS_ID)))

    def test_a_busy_shell_ends_with_its_python_whatever_that_has_forked(self):
        self.shell.close()
        script = f"""
import gridsh, os, sys
shell = gridsh.Shell(echo=True)
if os.fork() == 0:
    sys.stdin.read()
    sys.exit()
shell.run('{PROCESS_ID}\\nwhile true do end')
"""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-Bc", script], **pipes) as python:
            process_id = int(python.stdout.readline())
            python.kill()
            wait_until(lambda: not is_running(process_id))
        self.assertEqual(self.left_behind(), [])

    def test_a_shell_that_cannot_start_says_why(self):
        self.assertRaisesRegex(gridsh.Error, "--device must be .*'fast'$", gridsh.Shell, "fast")
        with mock.patch.dict(os.environ, GRIDSH_PROGRAM=str(self.folder / "missing")):
            self.assertRaisesRegex(gridsh.Error, "did not start: .*missing", gridsh.Shell)
        with gridsh.Shell(device="cpu") as shell:
            self.assertEqual(shell.run("gpu.device()")["backend"], "cpu")
