"""PyTorch's tensors as the shell's arrays."""

import unittest

import torch

import gridsh


class OnTheHost(unittest.TestCase):
    device = "cpu"

    @classmethod
    def setUpClass(cls):
        cls.shell = gridsh.Shell()
        cls.addClassCleanup(cls.shell.close)

    def assert_arrives(self, tensor, dtype):
        self.shell["a"] = tensor
        self.assertEqual(self.shell.run("a.dtype"), dtype)
        self.assertEqual(self.shell["a"].tolist(), tensor.tolist())

    def test_views_and_gradients(self):
        a = torch.arange(12.0, device=self.device).reshape(3, 4).requires_grad_()
        for tensor in a, a.T, a[::2, 1:], a[0].expand(2, 4), a * 2, torch.nn.Parameter(a.detach()):
            self.assert_arrives(tensor, "f32")

    def test_element_types(self):
        a = torch.tensor([0, 1.5, -3e4], device=self.device)
        self.assert_arrives(a > 0, "u8")
        self.assert_arrives(a.long(), "i64")
        self.assert_arrives(a.half(), "f16")
        self.assert_arrives((a * 1e30).bfloat16().requires_grad_(), "bf16")


@unittest.skipUnless(torch.cuda.is_available(), "PyTorch has no GPU here")
class OnAGpu(OnTheHost):
    device = "cuda"
