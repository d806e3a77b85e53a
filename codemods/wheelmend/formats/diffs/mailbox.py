"""Read and write commits as mails: what `git format-patch` writes, or a pull request's .patch."""

import base64
import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from itertools import pairwise

from wheelmend.formats.diffs.damage import check_encoding
from wheelmend.formats.text import to_text

_MAIL_START = re.compile(rb"^From \S+ .*\n(?=[\w-]+: )", re.MULTILINE)
_FIRST_HEADER = re.compile(rb"From \S+ .*\n[\w-]+: |(From|Subject|Date): ")
_HEADERS = re.compile(rb"(From .*\n)?([\w-]+:.*\n([ \t].*\n)*)*")
_DIFF_START = re.compile(rb"^(diff --git |diff -.*\n--- |Index: |--- .*\n\+\+\+ )", re.MULTILINE)
_SEPARATOR = re.compile(r"^---$", re.MULTILINE)
_SUBJECT_TAG = re.compile(r"^\[[^\]]*\bPATCH[^\]]*\]\s*")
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
        body: Everything below the mail's headers. `parse_diff` reads it.
        line: The line of the mailbox where the body starts, from 1.
    """

    subject: str
    message: str
    body: bytes
    line: int

    @property
    def has_diff(self) -> bool:
        """Whether the body holds a diff. A cover letter does not."""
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
    return _FROM_LINE + mail.as_bytes() + body + b"\n"


def _read_commit(mail: bytes, line: int) -> Commit:
    """Return the commit in one mail, which starts at this line of the mailbox."""
    headers = _HEADERS.match(mail)
    if headers is None or not _FIRST_HEADER.match(mail):
        return Commit("", _message_in(mail), mail, line)

    from email import message_from_bytes, policy

    parsed = message_from_bytes(mail, policy=policy.default)
    subject = _SUBJECT_TAG.sub("", str(parsed.get("Subject", "")))
    body = mail[headers.end() :]
    encodings = {str(part.get("Content-Transfer-Encoding")).lower() for part in parsed.walk()}
    if encodings & {"quoted-printable", "base64"}:
        payloads = [part.get_payload(decode=True) for part in parsed.walk()]
        body = b"\n".join(payload for payload in payloads if isinstance(payload, bytes))
    return Commit(
        subject=subject.encode(errors="replace").decode(),
        message=_message_in(body),
        body=body,
        line=line + headers[0].count(b"\n"),
    )


def _message_in(body: bytes) -> str:
    """Return the text above the diff, without the statistics that follow the last `---` line."""
    diff = _DIFF_START.search(body)
    text = to_text(body[: diff.start()] if diff else body).replace("\r\n", "\n")
    separators = list(_SEPARATOR.finditer(text))
    if separators:
        text = text[: separators[-1].start()]
    return text.strip()
