from svmrates.distributions.fixed import Wave
from svmrates.samples import PointSample, SampleRequest
from svmrates.samples.points import BLOCK_SIZE


def test_the_blocks_of_one_sample_differ():
    first, second = PointSample.draw(SampleRequest(Wave(), 2 * BLOCK_SIZE, "1")).blocks
    assert len(first[1]) + len(second[1]) == 2 * BLOCK_SIZE
    assert not set(first[0].ravel()) & set(second[0].ravel())
