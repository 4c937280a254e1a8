"""JUnit XML: one test case for each limit."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sizediff.model.budgets import Verdict
from sizediff.model.suite import Suite
from sizediff.names.printable import printable
from sizediff.report.document import Document
from sizediff.report.text import Terminal, render_text
from sizediff.report.views.check import budget_spans, document, offenders_table


def render_junit(verdict: Verdict, top: int) -> str:
    root = Element("testsuites", name="sizediff")
    suite = SubElement(root, "testsuite", name="sizediff")
    whole_report = render_text(document(verdict, top), Terminal())

    def case(name: str, binary: str | None) -> Element:
        return SubElement(suite, "testcase", name=printable(name), classname=printable(binary or "sizediff"), time="0")

    for result in verdict.budgets:
        element = case(f"{result.name} ({result.measure})", result.binary)
        message = printable("".join(budget_spans(result)))
        if result.status == "failed":
            details = Document()
            details.say(message)
            details.add(offenders_table(result, top))
            # In a suite, the whole report would be repeated for each of a thousand binaries.
            text = render_text(details, Terminal()) if result.binary else whole_report
            SubElement(element, "failure", message=message, type="budget").text = text
        elif result.status == "waived":
            SubElement(element, "skipped", message=f"{message}. Reason: {printable(verdict.waiver or '')}")
        else:
            SubElement(element, "system-out").text = message
    for binary in verdict.comparison.binaries if isinstance(verdict.comparison, Suite) else ():
        if binary.error:
            SubElement(case("readable", binary.name), "error", message=printable(binary.error), type="input")
    SubElement(suite, "system-out").text = whole_report
    for attribute, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
        for element in (root, suite):
            element.set(attribute, str(len(suite.findall(path))))
    suite.set("skipped", str(len(suite.findall("*/skipped"))))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"
