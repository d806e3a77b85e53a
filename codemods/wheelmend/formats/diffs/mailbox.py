"""Read and write commits as mails: what `git format-patch` writes, or a pull request's .patch."""

import base64
import re
from codecs import BOM_UTF8
from dataclasses import dataclass, replace
from itertools import pairwise

from wheelmend.errors import SpecError
from wheelmend.formats.diffs.damage import ORIGINAL, check_encoding, known_damage
from wheelmend.formats.text import to_text

_MAIL_START = re.compile(
    rb"^From \S+ +(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b.*\n(?=[\w-]+:)", re.MULTILINE
)
_UNREADABLE_START = re.compile(rb"(?!From[ :]|#).*From.*\n(?=From: )")
_DIFF_START = re.compile(rb"^(diff --git |diff -.*\n--- |Index: |--- .*\n\+\+\+ )", re.MULTILINE)
_SEPARATOR = re.compile(rb"^--- *\r?$", re.MULTILINE)
_STATISTICS = re.compile(rb"^ \S.* \| +(\d+|Bin).*\n \d+ files? changed", re.MULTILINE)
_PART_OF_A_MAIL = re.compile(rb"^Subject:|^ \d+ files? changed", re.MULTILINE)
_SUBJECT_TAG = re.compile(r"^\[[^\]]*\bPATCH[^\]]*\]\s*")
_NO_PATCH = {
    "a reply": re.compile(r"(?i)(\[[^\]]*\]\s*)*(re|aw):"),
    "a cover letter": re.compile(r"\[[^\]]*\b0+/\d+\]"),
}
# git starts each mail with this line. A patch has no date, and a fixed one keeps the mail stable.
_FROM_LINE = b"From %s Mon Sep 17 00:00:00 2001\n" % (b"0" * 40)
_LONGEST_LINE = 998  # the most that a mail may have, so that a subject stays on one line
_DATE = "Sat, 01 Jan 2000 00:00:00 +0000"


@dataclass(frozen=True)
class Commit:
    """One mail of a mailbox, or the whole of a diff that is not a mail.

    Attributes:
        subject: The first line of the commit message, without `[PATCH 1/2]`. It may be empty.
        message: The rest of the commit message, or the text above a diff that is not a mail.
        body: The mail's own patch, decoded. `parse_diff` reads it.
        line: The line of the mailbox where the body starts, from 1.
        passed_over: Why a diff in the mail is no patch, such as "a reply". Mostly it is empty.
    """

    subject: str
    message: str
    body: bytes
    line: int
    passed_over: str = ""

    @property
    def has_diff(self) -> bool:
        """Whether the body holds a diff."""
        return _DIFF_START.search(self.body) is not None


def split_mailbox(data: bytes) -> list[Commit]:
    """Return the commits of a mailbox in order. Any other diff is one commit without a subject."""
    check_encoding(data)
    data = data.removeprefix(BOM_UTF8)
    starts = {0, *(found.start() for found in _MAIL_START.finditer(data))}
    commits = []
    line = 1
    for start, end in pairwise([*sorted(starts), len(data)]):
        commits.append(_read_commit(data[start:end], line))
        line += data.count(b"\n", start, end)
    return commits


def write_mail(diff: bytes, *, author: str, subject: str, message: str) -> bytes:
    """Return a commit as a mail for `git am`. `author` has the form `Name <address>`."""
    from email import policy
    from email.message import EmailMessage

    body = f"{message}\n---\n".lstrip().encode() + diff
    has_carriage_return = b"\r" in body  # `git am` drops those, unless the body is encoded
    mail = EmailMessage(policy.default.clone(max_line_length=_LONGEST_LINE))
    mail["From"] = author
    mail["Date"] = _DATE
    mail["Subject"] = " ".join(subject.split())
    mail["MIME-Version"] = "1.0"
    mail["Content-Type"] = "text/plain; charset=UTF-8"
    mail["Content-Transfer-Encoding"] = "base64" if has_carriage_return else "8bit"
    if has_carriage_return:
        body = base64.encodebytes(body)
    # `git am` drops each leading tag, as in `[PATCH] [Core] Fix`, but stops at an encoded CR.
    headers = re.sub(
        rb"(?m)^(Subject: \[PATCH[^]]*\]) \[", rb"\1 =?UTF-8?q?=0D?=[", mail.as_bytes()
    )
    return _FROM_LINE + headers + body + b"\n"


def _read_commit(mail: bytes, line: int) -> Commit:
    """Return the commit in one mail, which starts at this line of the mailbox."""
    from email import message_from_bytes, policy

    if first_line := _UNREADABLE_START.match(mail):
        what = f"a mail seems to start at line {line}, but its `From` line is damaged"
        raise known_damage(first_line[0], line) or SpecError(what, hint=ORIGINAL)
    parsed = message_from_bytes(mail, policy=policy.default)
    if "Subject" not in parsed and "From" not in parsed:
        return Commit("", _text_above_diff(mail), mail, line)
    parts = [part for part in parsed.walk() if part.get_content_type() != "text/html"]
    texts = [text for part in parts if isinstance(text := part.get_payload(decode=True), bytes)]
    attached = [text for text in texts[1:] if _DIFF_START.search(text)]
    text = texts[0] if texts else b""
    start = len(text) if attached else _end_of_message(text)
    body = b"\n".join(attached) or text[start:]
    if mail.endswith(body):
        line += mail.count(b"\n") - body.count(b"\n")

    header = str(parsed.get("Subject", "")).encode(errors="replace").decode()
    subject = _SUBJECT_TAG.sub("", header).strip()
    commit = Commit(subject, _text_above_diff(text), body, line)
    for kind, pattern in _NO_PATCH.items():
        if pattern.match(header):
            return replace(commit, body=b"", passed_over=kind if commit.has_diff else "")
    quotes_a_diff = _DIFF_START.search(text, 0, start)
    # A mail with an attachment has its own statistics in its text, and ends at its last boundary.
    is_in_text = not attached and quotes_a_diff and _PART_OF_A_MAIL.search(text, 0, start)
    if is_in_text or "\nSubject:" in (parsed.epilogue or ""):
        raise SpecError(
            f"the mail `{subject}` holds another, so it is unclear which diff is its patch",
            hint="Save each commit as a file of its own, or delete the one that is only quoted.",
        )
    return replace(commit, passed_over="part of the commit message") if quotes_a_diff else commit


def _end_of_message(text: bytes) -> int:
    """Return where the `---` above git's statistics is, or 0. A diff above it is only quoted."""
    statistics = [found.start() for found in _STATISTICS.finditer(text)]
    last = max(statistics, default=0)
    start = max((found.start() for found in _SEPARATOR.finditer(text, 0, last)), default=0)
    first_diff = _DIFF_START.search(text, start)
    return start if first_diff and first_diff.start() > last else 0


def _text_above_diff(text: bytes) -> str:
    """Return the text above a diff, without the statistics that follow a `---` line."""
    diff = _DIFF_START.search(text)
    above = text[: diff.start()] if diff else text
    separators = [found.start() for found in _SEPARATOR.finditer(above)]
    return to_text(above[: separators[-1]] if separators else above).replace("\r\n", "\n").strip()
