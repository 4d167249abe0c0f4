"""CuPy's arrays as the shell's."""

import unittest

import cupy
import numpy as np

import gridsh


@unittest.skipUnless(cupy.is_available(), "CuPy has no GPU here")
class Arrays(unittest.TestCase):
    def test_views_and_element_types(self):
        host = np.arange(12).reshape(3, 4)
        with gridsh.Shell() as shell:
            for name, dtype in ("f4", "f32"), ("f2", "f16"), ("i8", "i64"), ("?", "u8"):
                wanted = host.astype(name)
                a = cupy.asarray(wanted)
                shell["views"] = [a, a.T, a[::2, 1:]]
                self.assertEqual(shell.run("views[3].dtype"), dtype)
                self.assertEqual(
                    [view.tolist() for view in shell["views"]],
                    [wanted.tolist(), wanted.T.tolist(), wanted[::2, 1:].tolist()],
                )
