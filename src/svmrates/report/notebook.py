"""Running the walkthrough notebook on a study's results."""

import os
import tempfile
from pathlib import Path

import jupytext
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from ..files import RESOURCE_DIRECTORY, write_text


def execute_notebook(results_directory: Path) -> None:
    """Run the walkthrough in `results_directory`, and write it there with its outputs."""
    notebook = jupytext.read(RESOURCE_DIRECTORY / "reports" / "walkthrough.py")
    specs = KernelSpecManager(kernel_dirs=[])  # With none installed, it uses this interpreter.
    with tempfile.TemporaryDirectory() as private_directory:
        # Only this user can open the directory, and so the Unix sockets in it.
        kernel = AsyncKernelManager(kernel_spec_manager=specs, transport="ipc")
        kernel.connection_file = os.path.join(private_directory, "k.json")
        environment = os.environ | {"IPYTHONDIR": private_directory, "MATPLOTLIBRC": os.devnull}
        environment.pop("MPLBACKEND", None)
        client = NotebookClient(notebook, km=kernel, record_timing=False)
        client.execute(cwd=results_directory, env=environment, cleanup_kc=True)
    write_text(results_directory / "walkthrough.ipynb", jupytext.writes(notebook, "ipynb"))
