"""Credentials that have no name: those in an address, a header, or a well-known command or call."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from lsp_llm.secrets.assignments import secrets_among
from lsp_llm.secrets.names import Certainty, certainty_of, hints, lead_of, names_with
from lsp_llm.secrets.values import secret_in
from lsp_llm.syntax.expressions import Reader
from lsp_llm.syntax.literals import Fragment
from lsp_llm.text.snapshot import Span

# Each pattern starts with fixed text, and is searched for in lower case.
_ADDRESSES_AND_HEADERS = [
    re.compile(pattern)
    for pattern in (
        rb"://[^\s/:@\"']{0,80}:(?P<value>[^\s/\"']{1,200})@",
        rb"://(?P<value>(?=[a-z_-]{0,80}\d)[\w-]{10,200}+)@",
        rb"jdbc:oracle:\w+:\w{1,80}/\\?\"?(?P<value>[^\s\"]{1,200}?)\\?\"?@(?=[\w/(][^\s@]{0,200}+(?!@))",
        rb"bearer +(?=\S{0,80}[\d=])(?P<value>[\w.+/=~-]{8,})",
        rb"basic +(?=\S{0,80}[\d=])(?P<value>[\w+/=]{12,})",
        rb"authorization[\"']?[:=, ]+[\"']?(?:basic|token|bearer|bot|api-?key|key) +"
        rb"(?P<value>[\w.+/=~-]{8,})",
        rb"sig=(?<=[?&]sig=)(?P<value>[\w%+/=-]{8,})",
        rb"signature=(?<!\ssignature=)(?P<value>(?=[a-z]{0,80}[\d%])[\w%+/=-]{8,})",
        rb"hooks\.slack\.com/services/(?P<value>[\w/]+)",
        rb"/api/webhooks/\d+/(?P<value>[\w-]+)",
    )
]
_ENDS_AN_ADDRESS = re.compile(rb"@(?:tcp|unix)\(")
_LOGIN_BEFORE = re.compile(r"""[\s"'`=][\w.-]+:(?P<value>[^\s"']+)$""")
_COOKIES = re.compile(rb"""cookie["']?[:,] *["']?(?P<all>[\w.-]{1,80}=[^\r\n"']*)""")
_COOKIE = re.compile(r"([\w.-]+)=([^\s;]+)")

# A command's name, and what stands between it and its secret.
_GAP = r"""(?:["']?,? +["']?|["']?,\s+["']|=)"""
_OPTIONS = r"""(?:[^\r\n|;\\]|\\\r?\n|\\){0,200}?(?<=[\s"'])"""
_COMMANDS = {
    "login": rf"{_OPTIONS}-p{_GAP}",  # Of docker, podman, helm, az, oc and others.
    "mysql mysqldump mysqladmin mariadb 7z unrar": rf"{_OPTIONS}-p(?!\s)",
    "sshpass": r" -p *",
    "mongo mongosh mongodump mongorestore twine useradd": rf"{_OPTIONS}-p{_GAP}",
    "redis-cli": rf"{_OPTIONS}-a{_GAP}",
    "sqlcmd bcp mosquitto_pub mosquitto_sub zip unzip ipmitool": rf"{_OPTIONS}-P{_GAP}",
    "ldapsearch ldapadd ldapmodify ldapwhoami": rf"{_OPTIONS}-w{_GAP}",
    "curl": rf"""{_OPTIONS}(?:-u|--user|--proxy-user){_GAP}?["']?[^\s:]{{1,80}}:""",
    "smbclient": rf"""{_OPTIONS}-U ?["']?[^\s%]{{1,80}}%""",
    "openssl": rf"{_OPTIONS}(?:-k +|pass:)",
    "htpasswd": r" +-\w*b\w*(?: +-\w+)*(?: +\S+){1,2} +(?=\S+[ \t]*(?:[\r\n>]|$))",
    "rabbitmqctl": r" +(?:add_user|change_password) +\S+ +",
    "sqlplus": r"(?: +-\w+)* +\w+/(?=(?P<value>\S{1,200})@|\S)",
    "lftp": rf"""{_OPTIONS}-u ["']?[^\s,]{{1,80}},""",
    "ssh-keygen": rf"{_OPTIONS}-[NP]{_GAP}",
    "net": r" +(?:user +\S+|use +[^\r\n]{1,80}?/user:\S+) +(?![/*])",
    "vault": r" +login +(?!-)",
    "gh": rf" +secret +set\b{_OPTIONS}(?:-b|--body){_GAP}",
    "ConvertTo-SecureString": r"(?: +-\w+)* +",
}
_BY_COMMAND = {
    name: re.compile(between) for names, between in _COMMANDS.items() for name in names.split()
}
_IDENTIFIED_BY = re.compile(rb"identified (?:with \w+ )?by +(?:password +)?")
_READS_A_SECRET = re.compile(
    r"--(?:password-stdin|with-token|passphrase-fd)|\bchpasswd|\bsudo -S|\bpasswd --stdin"
)
_PIPED_IN = re.compile(
    r"""(?:echo|printf)(?: +-\w+| +["']?%s(?:\\n)?["']?)* +(?=\S.{0,200}? ?\| ?\w)|<<< ?"""
)
_WORD = re.compile(r"""[^\s"'`]{1,1000}""")

# The end of a function's name, in lower case and without underscores, and its secret's position.
_CALLS = {
    0: r"fernet|secretkeyspec|symmetrickey|azurekeycredential",
    1: r"auth|authhandler|authentication|authenticate|login|credentials?|authenticationtoken"
    r"|wifi\.begin|simplebinds?|ocip?connect|createhmac|jwt\.(?:sign|verify|encode"
    r"|decode)|userpassword",
    2: r"mysqli?p?connect|mysqli|pdo|getconnection|ftplogin|ldapbind|plainauth|dbi->connect"
    r"|sequelize|(?:mysql|mysqldb)\.connect|odbcconnect|db2connect|imapopen|ftp|ftptls",
}
_BY_POSITION = [(at, re.compile(rf"(?:{names})$")) for at, names in sorted(_CALLS.items())[::-1]]
_CONNECTS = re.compile(r"(?i:connect|connection)$")
"""Any argument of such a function that looks random is taken for a secret."""
_MOST_ARGUMENTS = 5
_OPENS_ARGUMENTS = re.compile(r"(?:>connect|\.begin|(?<=auth) ?= ?)?\(")
_HINTS = hints(
    rb"auth l(?:ogin|dap) c(?:redential|onnect|url) b(?:ind|cp\s) m(?:ysql|ariadb|ongo|osquitto)"
    rb" p(?:do|asswd|hrase-fd) dbi jwt\. wifi\. hmac f(?:ernet|tp[(\s]) key(?:spec|gen) net\suse"
    rb" u(?:serpass|seradd|nrar|do\s-s) r(?:edis-|abbitmqctl) ql(?:cmd|plus) quelize gh\ssecret"
    rb" -(?:securestring|stdin|token) mbclient openssl hpass ipmitool map_open twine vault\s"
    rb" 7z\s zip\s"
)
"""Each command and each function above holds one of these."""


def placed_values(fragment: Fragment, folded: bytes) -> Iterator[Span]:
    """`folded` is the text in lower case, in ASCII."""
    text = fragment.text
    for span in _in_addresses(text, folded):
        yield from _unless_a_reference(fragment, span)
    for cookies in _COOKIES.finditer(folded):
        for cookie in _COOKIE.finditer(text, *cookies.span("all")):
            certainty = Certainty.SURE if certainty_of(cookie[1]) else Certainty.POSSIBLE
            yield from secret_in(text, Span(*cookie.span(2)), cookie[1], certainty, in_shell=True)
    for hit in _IDENTIFIED_BY.finditer(folded):
        if text.startswith(("'", '"'), hit.end()) or text[hit.start()].isupper():
            yield from _word_at(fragment, hit.end())
    for name in names_with(_HINTS, text, folded):
        yield from _in_command(fragment, name)
        yield from _in_call(fragment, name)


def _in_addresses(text: str, folded: bytes) -> Iterator[Span]:
    for shape in _ADDRESSES_AND_HEADERS:
        yield from (Span(*hit.span("value")) for hit in shape.finditer(folded))
    for hit in _ENDS_AN_ADDRESS.finditer(folded):  # Go's `user:password@tcp(host)`.
        start = hit.start() - len(lead_of(text, hit.start()))
        if found := _LOGIN_BEFORE.search(text, start, hit.start()):
            yield Span(*found.span("value"))


def _in_command(fragment: Fragment, name: Span) -> Iterator[Span]:
    text, word = fragment.text, name.of(fragment.text)
    if (between := _BY_COMMAND.get(word)) and (found := between.match(text, name.end)):
        if found.groupdict().get("value"):
            yield from _unless_a_reference(fragment, Span(*found.span("value")))
        else:
            yield from _word_at(fragment, found.end() - found[0].endswith(('"', "'")))
    elif _READS_A_SECRET.match(text, name.start):
        start = name.start - len(lead_of(text, name.start))
        if found := _PIPED_IN.search(text, start, name.end + 80):
            yield from _word_at(fragment, found.end())


def _in_call(fragment: Fragment, name: Span) -> Iterator[Span]:
    if not (found := _OPENS_ARGUMENTS.match(fragment.text, name.end)):
        return
    function = name.of(fragment.text) + found[0].rstrip("(= ")
    position = _secret_position(function)
    if position is None and not _CONNECTS.search(function):
        return
    arguments = Reader(fragment, found.end()).items(bracketed=True)
    for index, operands in enumerate(islice(arguments, _MOST_ARGUMENTS)):
        if position in (index, None):
            limit = Certainty.POSSIBLE if position is None else Certainty.SURE
            yield from secrets_among(fragment, operands, "password", limit)


@lru_cache(maxsize=1024)
def _secret_position(function: str) -> int | None:
    spelled = function.lower().replace("_", "")
    return next((position for position, names in _BY_POSITION if names.search(spelled)), None)


def _word_at(fragment: Fragment, start: int) -> Iterator[Span]:
    """An argument of a command, with or without quotes."""
    if string := fragment.string_at(start):
        yield from _unless_a_reference(fragment, string.content)
    elif word := _WORD.match(fragment.text, start):
        yield from _unless_a_reference(fragment, Span(start, start + len(word[0].rstrip(";"))))


def _unless_a_reference(fragment: Fragment, value: Span) -> Iterator[Span]:
    return secret_in(fragment.text, value, "", Certainty.SURE, in_shell=True)
