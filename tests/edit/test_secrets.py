import pytest

from tests.edit.support import changed, outcome, proposal

CONNECT = '«def connect():\n    return open_db(user="app", password="Tr0ub4dor9x")»\n'


def answer(value):
    return f'def connect():\n    return open_db(user="app", password={value}, timeout=5)'


@pytest.mark.parametrize(
    "placeholder",
    ["********", "YOUR_PASSWORD", "<redacted>", "", "MASKED\\_SECRET\\_1", "Tr0ub4dor9", "my pass"],
)
def test_a_placeholder_gets_the_real_value_back(placeholder):
    assert outcome("a.py", CONNECT, answer(f'"{placeholder}"')) == answer('"Tr0ub4dor9x"') + "\n"


@pytest.mark.parametrize(
    ("name", "case", "written"),
    [
        ("a.yml", "«port: 1\npassword: Tr0ub4dor9x»\n", "port: 2\npassword: <your password>"),
        ("a.ini", "«port=1\npassword=Tr0ub4dor9x»\n", "port=2\npassword=xxxx"),
        ("a.json", '«{"port": 1, "token": "q8Zr4Lm2Vx"}»\n', '{"port": 2, "token": "..."}'),
        ("a.py", '«u = "pg://app:k7xQp2@db:1"»\n', 'u = "pg://app:PASSWORD@db:2"'),
        (
            "a.js",
            '«const a = { n: 1, token: "q8Zr4Lm2Vx", password: "Tr0ub4dor9x" };»\n',
            'const a = { n: 2, token: "***", password: "***" };',
        ),
    ],
)
def test_in_any_kind_of_file(name, case, written):
    assert outcome(name, case, written) == changed(case, "1", "2")


@pytest.mark.parametrize(
    ("name", "old", "written", "expected"),
    [
        (
            "a.py",
            '''password = "it's9Xk2p"''',
            "password = 'it's9Xk2p'",
            r"password = 'it\'s9Xk2p'",
        ),
        ("a.py", r'''password = r"a\d9Xk2p"''', r'password = "***"', r'password = "a\\d9Xk2p"'),
        (
            "a.js",
            'url = "pg://app:k${7}`p2@" + host;',
            "url = `pg://app:k${7}`p2@${host}`;",
            r"url = `pg://app:k\${7}\`p2@${host}`;",
        ),
        (
            "a.py",
            'url = "pg://app:k7%dQp2@" + host',
            'url = "pg://app:k7%dQp2@%s" % host',
            'url = "pg://app:k7%%dQp2@%s" % host',
        ),
        ("a.sh", "PASSWORD='k7$Qp2xx'", 'PASSWORD="k7$Qp2xx"', r'PASSWORD="k7\$Qp2xx"'),
        ("a.yml", '''password: "it's9Xk2p"''', "password: '***'", "password: 'it''s9Xk2p'"),
    ],
)
def test_a_value_is_escaped_for_its_new_quotes(name, old, written, expected):
    assert outcome(name, f"«{old}»\n", written) == f"{expected}\n"


@pytest.mark.parametrize(
    ("name", "case", "written"),
    [
        ("a.py", CONNECT, changed(CONNECT, "Tr0ub4dor9x", "****")),
        ("a.py", CONNECT, answer("YOUR_PASSWORD")),
        ("a.yml", '«port: 1\npassword: "Tr0ub4dor9x"»\n', "port: 2\npassword: xxxxx"),
        ("a.py", CONNECT, answer('os.getenv("PASSWORD", "changeme")')),
        ("a.sh", """«PASSWORD="it's9Xk2p"»\n""", "export PASSWORD='it's9Xk2p'"),
    ],
)
def test_what_cannot_be_restored_cannot_be_overruled(name, case, written):
    found = proposal(name, case, written)
    assert "would change a secret" in found.objection
    assert found.change.is_empty


def test_the_user_can_give_a_new_value_or_take_the_secret_out():
    new = answer('"n3w-Pass"')
    assert outcome("a.py", CONNECT, new, "Set the password to n3w-Pass") == f"{new}\n"
    moved = 'PASSWORD = "Tr0ub4dor9x"\n\n\n' + answer("PASSWORD")
    assert outcome("a.py", CONNECT, moved) == f"{moved}\n"
    for new in (
        answer('os.environ["DB_PASSWORD"]'),
        answer("password").replace("()", "(password)"),
    ):
        found = proposal("a.py", CONNECT, new)
        assert (found.objection, found.file.result) == ("it removes a secret", f"{new}\n")


def test_a_word_of_the_instruction_is_no_new_value():
    instruction = "Give the call with the password a timeout"
    assert (
        outcome("a.py", CONNECT, answer('"password"'), instruction)
        == answer('"Tr0ub4dor9x"') + "\n"
    )


def test_each_use_of_one_secret_is_kept():
    case = '«a = f(1, password="Tr0ub4dor9x")\nb = g(password="Tr0ub4dor9x")»\n'
    for line in (0, 1):
        lines = changed(case, "1", "2").split("\n")
        lines[line] = lines[line].replace("Tr0ub4dor9x", "***")
        assert outcome("a.py", case, "\n".join(lines)) == changed(case, "1", "2")


def test_one_line_of_a_key_cannot_be_changed():
    lines = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC", "BKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"]
    key = "\n".join(["-----BEGIN PRIVATE KEY-----", *lines, "-----END PRIVATE KEY-----"])
    case = f'«KEY = """{key}"""»\n'
    assert "would change a secret" in outcome("a.py", case, changed(case, "Us8", "Us9"))
