"""The only way in which a value gets into HTML."""

from xml.etree.ElementTree import Element, tostring

# A browser drops or hides control characters, so they get their visible signs.
_VISIBLE = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}


def element(tag: str, *children: Element | str, kind: str = "", **attributes: str) -> Element:
    """`kind` is its class."""
    parent = Element(tag, attributes | ({"class": kind} if kind else {}))
    for child in children:
        if not isinstance(child, str):
            parent.append(child)
        elif len(parent):
            parent[-1].tail = (parent[-1].tail or "") + child.translate(_VISIBLE)
        else:
            parent.text = (parent.text or "") + child.translate(_VISIBLE)
    return parent


def note(text: str) -> Element:
    """Our own words among the data."""
    return element("i", text, kind="note")


def html(root: Element) -> str:
    return tostring(root, "unicode", method="html")
