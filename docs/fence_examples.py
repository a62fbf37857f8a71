"""Markdown takes a docstring's `>>>` for a quotation, so the reference fences each example."""

import re

import griffe


class FenceExamples(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            example = re.compile(r"^>>> .*(\n.+)*", re.MULTILINE)
            obj.docstring.value = example.sub(r"```python\n\g<0>\n```", obj.docstring.value)
