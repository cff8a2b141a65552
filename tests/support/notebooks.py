"""Jupyter notebooks, laid out as nbformat writes them."""

import json


def notebook(*cells, language="python"):
    metadata = {"kernelspec": {"language": language, "name": language}}
    return json.dumps(
        {"cells": cells, "metadata": metadata, "nbformat": 4}, indent=1, sort_keys=True
    ).encode()


def code(text, output="", image="", **more):
    outputs = [{"data": {"image/png": image, "text/plain": output.splitlines(True)}}]
    return {"cell_type": "code", "outputs": outputs, "source": text.splitlines(True), **more}


def markdown(text):
    return {"cell_type": "markdown", "source": text.splitlines(True)}
