import os
import re
import shutil
import subprocess

import pytest

from alula.report.page import render
from alula.report.tables import sheet_of


def test_a_name_stays_text(racer):
    name = "</script><img src=x onerror=alert(1)>"
    flight = racer.recipe.airframe.model_copy(update={"name": name}), 100
    page = render(sheet_of(racer.evaluation)._replace(warnings=[name]), "pose", name, flight, racer.curves)
    assert name not in page and "&lt;img src=x" in page


def test_the_page_draws_itself_with_no_network(beetle, tmp_path):
    page = beetle.folder / "report.html"
    assert not re.search(
        r"<(script|link|img)\b[^>]*(src|href)=", re.sub(r"<script>.*?</script>", "", page.read_text(), flags=re.S)
    )
    if not (browser := shutil.which("chromium")):
        pytest.skip("there is no Chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    flags = ["--headless", "--disable-gpu", *quiet, f"--user-data-dir={tmp_path}", "--virtual-time-budget=1000"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    drawn = subprocess.run(
        [browser, *flags, "--dump-dom", page.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert drawn.count('class="js-plotly-plot"') == 8
    assert re.search(r'<output id="clock">[\d.]+ s', drawn)
