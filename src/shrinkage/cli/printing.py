"""A study's summary on standard output."""

from collections.abc import Sequence

from rich.console import Console, JustifyMethod
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from shrinkage.study import summary
from shrinkage.study.conduct import Study
from shrinkage.tables.names import printable


def print_summary(study: Study) -> None:
    console = Console(highlight=False)

    def print_sentence(sentence: str, style: str = "") -> None:
        console.print(Text(printable(sentence), style), soft_wrap=True)

    def print_table(rows: Sequence[Sequence[str]], justify: JustifyMethod = "left") -> None:
        rest = (Column(justify=justify, overflow="fold") for _ in rows[0][1:])
        table = Table.grid(Column(overflow="fold"), *rest, padding=(0, 3))
        for row in rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print(Padding(table, (0, 0, 0, 2), expand=False))

    rows = f"{study.setting.rows_used:,} rows"
    print_sentence(
        f"{summary.model_name(study)} of {summary.target_name(study)}, from {rows}\n", "bold"
    )
    print_sentence(summary.verdict(study))
    print_table([("Held out", "Model", "Baseline"), *summary.measures(study, study.score)], "right")
    for sentence in summary.describe_new_entities(study):
        print_sentence(f"\n{sentence}", "yellow")
    if study.comparison:
        print_sentence("\nModels compared", "bold")
        print_table(summary.comparison(study), "right")
    if leading := summary.leading(study):
        print_sentence(f"\n{summary.findings_title(study)}", "bold")
        print_table([(each.name, each.description) for each in leading])
        if (rest := len(study.findings) - len(leading)) > 0:
            print_sentence(f"  and {rest:,} weaker; --report and --json list them all")
    for caution in summary.cautions(study):
        print_sentence(f"\nCheck this: {caution}", "yellow")
    print_sentence("\nWhat was decided", "bold")
    for decision in summary.decisions(study):
        print_sentence(f"  {decision}")
