"""The checks that a study may request, with their planned time and their inputs."""

from typing import NamedTuple


class Check(NamedTuple):
    seconds: float = 2
    reads_risks: bool = False
    reads_plan: bool = False


CHECKS = {
    "table1": Check(),
    "comparison": Check(reads_risks=True),
    "tail": Check(reads_risks=True),
    "oracle": Check(),
    "lemmas": Check(),
    "prediction": Check(15, reads_plan=True),
    "sweep": Check(reads_risks=True, reads_plan=True),
    "corollary3": Check(5, reads_risks=True, reads_plan=True),
    "counts": Check(80),
}
