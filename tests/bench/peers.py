"""peers.py LIBRARY SUITE FILE.npy [SHAPE...]: the built-ins in CuPy or PyTorch, for peers.lua.

For each job it prints a line of tab-separated fields: "result", the peer, the job, milliseconds,
and a digest of the output. It times and digests as peers.lua does.
"""

import inspect
import statistics
import sys

try:
    import numpy
except ImportError as error:
    print("absent", error, sep="\t")
    sys.exit()

CALLS, SAMPLES = 10, 9
WINDOW_STEP = 1009


class CuPy:
    def __init__(self):
        import cupy

        self.xp = cupy
        self.variants = {"CuPy": lambda function: function}
        self.upload = cupy.asarray
        self.copy = cupy.ascontiguousarray
        self.pad = lambda a: cupy.pad(a, 1)
        self.relu = lambda a: cupy.maximum(a, 0)
        self.cast = lambda a, name: a.astype(name)
        self.hist = lambda a: cupy.histogram(a, 64, (-1, 1))[0]
        self.event = cupy.cuda.Event
        self.elapsed = cupy.cuda.get_elapsed_time


class PyTorch:
    def __init__(self):
        import torch

        if not torch.cuda.is_available():
            raise ImportError("this PyTorch cannot use the GPU")
        self.variants = {
            "PyTorch": lambda function: function,
            "torch.compile": lambda function: torch.compile(function, dynamic=False),
        }
        self.upload = lambda a: torch.from_numpy(a).cuda()
        self.copy = lambda a: a.contiguous()
        self.pad = lambda a: torch.nn.functional.pad(a, (1, 1, 1, 1))
        self.relu = torch.relu
        self.cast = lambda a, name: a.to(getattr(torch, name))
        self.hist = lambda a: torch.histc(a, 64, -1, 1)
        self.event = lambda: torch.cuda.Event(enable_timing=True)
        self.elapsed = lambda start, stop: start.elapsed_time(stop)


def time_calls(library, work, calls):
    start, stop = library.event(), library.event()
    start.record()
    for _ in range(calls):
        result = work()
    stop.record()
    stop.synchronize()
    return library.elapsed(start, stop) / calls, result


def measure(library, work):
    _, result = time_calls(library, work, CALLS)
    return statistics.median(time_calls(library, work, CALLS)[0] for _ in range(SAMPLES)), result


def report(library, pool, peer, job, milliseconds, result):
    if not isinstance(result, float):
        flat = library.cast(result, "float64").reshape(-1)
        result = float((flat * (library.cast(pool[: len(flat)], "float64") + 2)).sum())
    print("result", peer, job, milliseconds, repr(result), sep="\t", flush=True)


def memory_suite(library, pool, shapes):
    pad, copy, relu, cast = library.pad, library.copy, library.relu, library.cast

    def jacobi(u, f):
        p = pad(u)
        return (((p[1:-1, :-2] + p[1:-1, 2:]) + (p[:-2, 1:-1] + p[2:, 1:-1])) + f) * 0.25

    def window(number, *shape):
        first = number * WINDOW_STEP
        # Adding 0 copies it to aligned memory.
        return pool[first : first + int(numpy.prod(shape))].reshape(shape) + 0

    for shape in shapes:
        rows, columns = map(int, shape.split("x"))
        a, b, c = (window(number, rows, columns) for number in (1, 2, 3))
        fusable = {
            "relu": (lambda a: relu(a), a),
            "add_rows": (lambda a, vector: a + vector, a, window(4, columns)),
            "map": (lambda a, b, c: a * b + c, a, b, c),
            "transpose": (lambda a: copy(a.T), a),
            "jacobi": (jacobi, a, b),
        }
        for number, (peer, prepare) in enumerate(library.variants.items()):
            works = {}
            for job, (function, *arguments) in fusable.items():
                works[job] = lambda f=prepare(function), arguments=arguments: f(*arguments)
            if shape == shapes[0]:
                total = prepare(lambda a: a.sum())
                works["sum"] = lambda: float(total(a))
                works["sum on the device"] = lambda: total(a)
            if shape == shapes[0] and number == 0:
                typed = {"f32": a, "f16": cast(a, "float16"), "u8": cast((a + 1) * 127, "uint8")}
                for name, each in typed.items():
                    works[f"sum of columns {name}"] = lambda each=each: each.sum(0)
                    works[f"sum of rows {name}"] = lambda each=each: each.sum(1)
                works["hist"] = lambda: library.hist(a)
            for job, work in works.items():
                report(library, pool, peer, f"{job} {shape}", *measure(library, work))


def cupy_references():
    from cupyx.scipy import ndimage, special

    def convolve(a, weights):
        return ndimage.convolve(a, weights, mode="constant")

    return lambda a: special.softmax(a, -1), convolve


def pytorch_references():
    import torch

    torch.backends.cudnn.allow_tf32 = False

    def convolve(a, weights):
        return torch.nn.functional.conv2d(a[None], weights.flip(0, 1)[None, None], padding=1)

    return lambda a: torch.softmax(a, -1), convolve


def references_suite(library, pool, shapes):
    rows, columns = map(int, shapes[0].split("x"))
    a = pool[WINDOW_STEP : WINDOW_STEP + rows * columns].reshape(rows, columns) + 0
    weights = pool[2 * WINDOW_STEP : 2 * WINDOW_STEP + 9].reshape(3, 3) + 0
    softmax, convolve = cupy_references() if isinstance(library, CuPy) else pytorch_references()

    # torch.compile hands conv2d to cuDNN, but fuses this into one kernel, which is faster.
    def convolve_by_slices(a, weights):
        padded = library.pad(a)
        places = [(y, x) for y in range(3) for x in range(3)]
        return sum(weights[2 - y, 2 - x] * padded[y : y + rows, x : x + columns] for y, x in places)

    for peer, prepare in library.variants.items():
        is_compiled = peer == "torch.compile"
        jobs = {
            "scan": (lambda a: a.cumsum(-1), a),
            "softmax": (softmax, a),
            "convolve": (convolve_by_slices if is_compiled else convolve, a, weights),
        }
        if not is_compiled:
            jobs["scan of one row"] = (lambda a: a.cumsum(-1), a.reshape(-1))
        for job, (function, *arguments) in jobs.items():
            prepared = prepare(function)
            report(library, pool, peer, job, *measure(library, lambda: prepared(*arguments)))


def poisson_by_fft(xp, f):
    n = len(f)
    eigenvalues = (2 * (n + 1) * xp.sin(xp.arange(1, n + 1) * (xp.pi / (2 * (n + 1))))) ** 2
    factors = (2 / (n + 1)) ** 2 / (eigenvalues[:, None] + eigenvalues)
    padded = xp.zeros((n, 2 * (n + 1)))

    def turned_sines(a):
        padded[:, 1 : n + 1] = a
        return xp.fft.rfft(padded).imag[:, 1 : n + 1].T

    return lambda: turned_sines(turned_sines(turned_sines(turned_sines(f)) * factors)).copy()


def poisson_by_cg(xp, f):
    from cupyx.scipy import sparse
    from cupyx.scipy.sparse.linalg import cg

    n = len(f)
    line = sparse.diags([-xp.ones(n - 1), 2 * xp.ones(n), -xp.ones(n - 1)], [-1, 0, 1])
    matrix = sparse.kron(line, sparse.eye(n), "csr") + sparse.kron(sparse.eye(n), line, "csr")
    source = f.ravel() / (n + 1) ** 2
    tolerance = {"rtol" if "rtol" in inspect.signature(cg).parameters else "tol": 1e-8}
    cg(matrix, source, maxiter=10, **tolerance)
    return lambda: cg(matrix, source, **tolerance)[0]


def poisson_suite(library, f, _):
    pool = f.ravel()
    by_fft = measure(library, poisson_by_fft(library.xp, f))
    report(library, pool, "CuPy's FFT", "poisson", *by_fft)
    by_cg = time_calls(library, poisson_by_cg(library.xp, f), 1)
    report(library, pool, "CuPy's cg", "poisson", *by_cg)


def main(library_name, suite_name, path, *shapes):
    try:
        library = {"CuPy": CuPy, "PyTorch": PyTorch}[library_name]()
    except ImportError as error:
        print("absent", error, sep="\t")
        return
    suites = {"memory": memory_suite, "references": references_suite, "poisson": poisson_suite}
    suites[suite_name](library, library.upload(numpy.load(path)), shapes)


main(*sys.argv[1:])
