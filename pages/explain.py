"""Why one first-order chain does not describe the data, and a model that may."""

from markovlik.explain.search import explain
from markovlik.plots.causes import overview
from markovlik.ui import kit
from markovlik.ui.downloads import downloads
from markovlik.ui.upload import load_data

kit.header("Explain a misfit", "If one chain does not describe the data, what does?")
loaded = load_data("seattle")
data = loaded.data
with kit.progress("Searching for the causes") as progress:
    found = kit.remember("explanation", (data,), lambda: explain(data, progress=progress))
kit.say(found.headline, "answer")
kit.say(found.reasons)
kit.show(found.brief()[1:-1])
code = ["import markovlik as mk", "", loaded.code, "print(mk.explain(data))"]
kit.python(code)
title = "Why one chain does not fit"
downloads(found, lambda: overview(found), code, "explain", title=title, loaded=loaded)
