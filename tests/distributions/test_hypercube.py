import numpy as np

from svmrates.distributions.hypercube import Hypercube


def test_the_signs_are_uniform_and_independent_in_every_coordinate():
    member = Hypercube(h=0.003, d=2).variant(0, np.random.default_rng(0))
    centres = (np.indices((200, 333)).reshape(2, -1).T + 0.5) * member.h
    signs = member.f_rho(centres).reshape(200, 333) / member.height
    periodogram = np.abs(np.fft.fft2(signs)) ** 2 / signs.size
    assert set(signs.ravel()) == {-1, 1} and periodogram.max() < 18
