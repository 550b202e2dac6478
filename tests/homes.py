import os
import shutil


def copy_home(home, target, *left_out):
    """The copy shares the files of the models, which are most of a home, so a test must not write into those."""

    def copy(source, copied):
        return os.link(source, copied) if "/models/" in source else shutil.copy2(source, copied)

    return shutil.copytree(home, target, ignore=shutil.ignore_patterns(*left_out), copy_function=copy)
