"""What the gate takes for a secret. `$0` stands for the value, which must go and nothing else."""

from pathlib import Path, PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.files.paths import path_of
from lsp_llm.secrets.exclusions import Scope
from lsp_llm.secrets.gate import Gate, secrets_in, without_secrets
from lsp_llm.text.snapshot import Snapshot

FORMS = [
    ("a.py", 'db_password: Final[str] = "$0"'),
    ("a.py", "connect(host='db', password='$0')"),
    ("a.py", 'SECRET_KEY = os.environ.get("SECRET_KEY", "$0")'),
    ("a.py", 'PASSWORD = (\n    "$0"\n)'),
    ("a.py", 'passphrase = """$0"""'),
    ("a.py", 'requests.get(url, auth=("me", "$0"))'),
    ("a.py", 'smtp.login("me", "$0")'),
    ("a.py", 'DSN = "postgres://app:$0@db/shop"'),
    ("a.py", 'password = "$0'),
    ("a.go", 'var password string = "$0"'),
    ("a.go", 'apiKey := []byte("$0")'),
    ("a.go", 'sql.Open("mysql", "app:$0@tcp(db)/shop")'),
    ("a.rs", 'const DB_PASSWORD: &\'static str = "$0";'),
    ("a.rs", 'let password = String::from("$0");'),
    ("a.h", '#define WIFI_PASS "$0"'),
    ("a.c", 'char password[] = "$0";'),
    ("a.ts", "const clientSecret = process.env.CLIENT_SECRET ?? `$0`;"),
    ("a.js", 'if (password === "$0") {'),
    ("a.java", 'source.setPassword("$0");'),
    ("a.cs", 'var c = "Server=db;User Id=app;Password=$0;";'),
    ("a.php", "define('DB_PASSWORD', '$0');"),
    ("a.rb", ":password => '$0',"),
    ("a.sql", "CREATE USER app WITH PASSWORD '$0';"),
    ("a.sql", "CREATE USER app IDENTIFIED BY '$0';"),
    ("a.yml", "db:\n  password: $0 # the main one\n  host: db"),
    ("a.yml", "environment:\n  - POSTGRES_PASSWORD=$0\n  - POSTGRES_DB=shop"),
    ("a.yml", "- name: DB_PASSWORD\n  value: $0\n"),
    ("a.yml", "password: |\n  $0\nhost: db"),
    ("a.json", '{"user": "app", "accessToken": "$0", "port": 1}'),
    ("a.ini", "[db]\npassword = $0\n"),
    ("a.properties", "spring.datasource.password=$0\n"),
    ("a.xml", "<password>$0</password>"),
    ("a.config", '<add key="DbPassword" value="$0" />'),
    ("a.tf", 'variable "db_password" {\n  default = "$0"\n}'),
    ("a.sh", "export PGPASSWORD=$0\n"),
    ("a.sh", "mysql -u root -p$0 shop"),
    ("a.sh", "curl -u me:$0 https://example.org"),
    ("a.sh", "deploy --password $0 --force"),
    ("Dockerfile", "ENV API_TOKEN $0\n"),
    ("redis.conf", "requirepass $0\n"),
    ("a.http", "Authorization: Bearer $0\n"),
]


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_a_value_goes_and_the_code_around_it_stays(name, form):
    for value in ("HUNTER2xyz", "swordfish"):
        for text in (form, "\ufeffİ é\r\n" + form.replace("\n", "\r\n")):
            for known_name in (name, ""):
                masked = without_secrets(text.replace("$0", value), known_name)
                assert masked == text.replace("$0", "")


@pytest.mark.parametrize(
    "value", ["p@ss w0rd!", "pässwörd", 'a\\"b#c', "$2b$12$abc", "MyPassword1", "super_secret_key"]
)
def test_a_value_may_hold_anything(value):
    assert without_secrets(f'password = "{value}"; x = "y"') == 'password = ""; x = "y"'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "def login(user: str, password: str, token: Token | None = None):"),
        ("a.py", "connect(password=password, token=self.token)"),
        ("a.py", 'password = input("Password: ").strip() or "x"'),
        ("a.py", 'cache_key = "users"; max_tokens = 4096'),
        ("a.py", 'PASSWORD_FIELD = "password"'),
        ("a.yml", "password: ${DB_PASSWORD}\ntoken: ${{ secrets.TOKEN }}\nid-token: write"),
        ("a.sh", 'export PGPASSWORD="$PASSWORD"'),
        ("a.md", "See https://example.org/commit/9f86d081884c7d659a2feaa0c55ad015."),
    ],
)
def test_code_that_only_handles_secrets_stays(name, text):
    assert without_secrets(text, name) == without_secrets(text) == text


def test_a_value_without_quotes_may_look_like_a_variable_outside_code():
    assert without_secrets("password: my_own\nDB_PASS=my_own") == "password: \nDB_PASS="
    assert without_secrets("password = my_own", "a.ini") == "password = "
    assert without_secrets("password = my_own", "a.py") == "password = my_own"


def test_only_the_hunks_of_excluded_files_go():
    patch = (
        "Fix it\n# ------------------------ >8 ------------------------\n"
        "diff --git a/data/x.sql b/data/x.sql\n--- a/data/x.sql\n+++ b/data/x.sql\n"
        "@@ -1,2 +1,2 @@ $0\n--- $0\n+$0\n $0\n@@ -9 +9 @@\n-$0\n+$0\n"
        "--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-old\n+new\n"
    )
    masked = without_secrets(patch.replace("$0", "private"), scope=Scope((), ["/data"]))
    assert masked == patch.replace("-- $0", "").replace("$0", "")


def test_a_value_is_known_apart_from_its_name():
    document = Snapshot("untitled:a.py", 'password = "HUNTER2xyz"\npwd = "postgres"')
    text = "Unknown word HUNTER2xyz in 'postgres', for import postgres.x"
    [spans] = Gate(documents=lambda: [document]).secrets([(text, "")])
    assert [span.of(text) for span in spans] == ["HUNTER2xyz", "postgres"]


@pytest.mark.parametrize(
    ("uri", "reason"),
    [
        ("x:/repo/serviceAccountKey.json", '"service account"'),
        ("x:/repo/AWSCredentials.csv", '"credentials"'),
        ("x:/repo/API Keys.txt", '"api keys"'),
        ("x:/repo/%23.env%23", "a copy of .env"),
        ("x:/repo/.server.pem.swp", "a copy of server.pem"),
        ("x:/repo/config/prod.yaml.~2~", "a copy of prod.yaml"),
        ("x:/repo/config/prod.yaml~HEAD", "a copy of prod.yaml"),
        ("x:/repo/config/prod_REMOTE_4242.yaml", "a copy of prod.yaml"),
        ("x:/repo/config/prod copy.yaml.orig", "a copy of prod.yaml"),
        ("x:/home/me/backups/!repo!config!prod.yaml~", "a copy of prod.yaml"),
        ("fugitive:///repo/.git//0/config/prod.yaml", "matches /config/prod.yaml"),
        (f"fugitive:///repo/.git//{'a' * 40}/config/prod.yaml", "matches /config/prod.yaml"),
    ],
)
def test_secret_names_and_copies(uri, reason):
    scope = Scope([Path("/repo")], ["./config/prod.yaml"])
    assert reason in scope.objection(path_of(Snapshot(uri, "")))
    assert not scope.excludes(PurePosixPath("/repo/config/dev.yaml~"))


PIECES = ["password", "key", "=", ":", '"', "'", " ", "\n", "a1", "@@ -1 +1 @@", "--- .env", "|"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=30).map("".join))
def test_secrets_are_in_order_and_within_the_text(text):
    edges = [0, *(edge for span in secrets_in(text) for edge in span), len(text)]
    assert edges == sorted(edges)
