"""What is taken for a credential. `$0` stands for the value, which must go and nothing else."""

import random
import string
import sys
from pathlib import Path

import pytest

from lsp_llm.secrets.credentials import find_credentials
from lsp_llm.secrets.gate import without_secrets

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
    # Lists and tables
    ("a.yml", "api-keys:\n  - $0\n  - '$0'\nhosts:\n  - db"),
    ("a.yml", "passwords:\n- $0\nhost: db"),
    ("a.yml", 'passwords:\n  alice: $0\n  bob: "$0"\nhost: db'),
    ("a.yml", "api_keys: [$0, $0]"),
    ("a.yml", "api_keys: ['$0', \"$0\"]"),
    ("a.yml", "password:\n  $0\n"),
    ("a.yml", "password: &db $0\nother_password: *db_password"),
    ("a.toml", 'api_keys = [\n  "$0", # ours\n  "$0",\n]\nhost = "db"'),
    ("a.toml", '[api_keys]\nmaps = "$0"\n\n[db]\nhost = "main"'),
    ("a.ini", "[passwords]\nalice = $0\n[db]\nhost = main"),
    ("a.json", '{"apiKeys": {"maps": "$0", "mail": ["$0"]}, "host": "main"}'),
    ("a.json", '{"credentials": {"user": "alice", "pass": "$0"}}'),
    ("a.json", '[{"name": "DB_PASSWORD", "value": "$0"}]'),
    ("a.py", 'PASSWORDS = {"alice": "$0", "bob": "$0"}'),
    ("a.py", 'API_KEYS: tuple[str, ...] = ("$0", "$0")'),
    ("a.py", 'API_KEYS = [\n    "$0",\nprint("still typing")'),
    ("a.go", 'apiKeys := []string{"$0", "$0"}'),
    ("a.go", 'var passwords = map[string]string{"alice": "$0"}'),
    ("a.rs", 'let api_keys = vec!["$0".to_string()];'),
    ("a.java", 'List<String> apiKeys = List.of("$0", "$0");'),
    ("a.java", 'String[] passwords = new String[] {"$0"};'),
    ("a.cs", 'var apiKeys = new List<string> { "$0" };'),
    ("a.kt", 'val passwords = listOf("$0")'),
    ("a.php", "$passwords = ['alice' => '$0'];"),
    ("a.lua", 'local api_keys = { maps = "$0" }'),
    ("a.yml", "kind: Secret\nstringData:\n  db: $0\n---\nkind: ConfigMap\ndata:\n  db: main"),
    # XML
    ("a.plist", "<key>APIKey</key>\n<string>$0</string>\n<key>Host</key><string>main</string>"),
    ("a.plist", "<key>APIKeys</key><array>\n<string>$0</string>\n<string>$0</string></array>"),
    ("a.xml", "<name>db.password</name>\n<value>$0</value>"),
    ("a.xml", '<setting name="Password" serializeAs="String">\n<value>$0</value></setting>'),
    ("a.xml", '<password encrypted="false"><![CDATA[$0]]></password>'),
    ("a.xml", '<add value="$0" key="DbPassword"/>'),
    ("a.html", '<input type="password" id="p" value="$0">'),
    # Declarations
    ("a.cs", 'public string Password { get; set; } = "$0";'),
    ("a.cs", 'public string Password => "$0";'),
    ("a.cs", 'string Password { get { return "$0"; } }'),
    ("a.java", 'String getPassword() {\n    return "$0";\n}'),
    ("a.py", 'def password(self) -> str:\n    return "$0"'),
    ("a.py", 'user, password = "alice", "$0"'),
    ("a.py", 'self.password, self.user = ("$0", "alice")'),
    ("a.py", 'password = f"$0"'),
    ("a.py", 'password = "$0" if mode == "production" else "$0"'),
    ("a.py", 'password = ("$0"\n    "$0")'),
    ("a.py", 'parser.add_argument("--password", default="$0", help="for the database")'),
    ("a.py", 'body = "{\\"password\\": \\"$0\\"}"'),
    ("a.js", 'const [user, password] = ["alice", "$0"];'),
    ("a.js", 'const password = live ? "$0" : "$0";'),
    ("a.go", 'user, password := "alice", "$0"'),
    ("a.rs", 'let (user, mut password) = ("alice", "$0");'),
    ("a.rs", 'let password = env::var("DB_PASS").unwrap_or("$0".into());'),
    ("a.rs", 'let password = r#"$0"#;'),
    ("a.rb", "password = <<~TEXT\n$0\nTEXT\n"),
    ("a.vb", 'Dim password As String = "$0"'),
    ("a.el", '(setq db-password "$0")'),
    ("a.ps1", '$password = ConvertTo-SecureString "$0" -AsPlainText -Force'),
    ("a.ps1", "$it = ConvertTo-SecureString -AsPlainText -Force -String '$0'"),
    ("a.yml", "password: ${DB_PASSWORD:$0}"),
    # Columns
    ("a.csv", "host,user,password\nmain,alice,$0\nmain,bob,$0\n"),
    ("a.csv", '"Password";"Note"\n"$0";"a;b"'),
    ("a.tsv", "user\tapi_key\tnote\nalice\t$0\tnone"),
    ("a.md", "| User | Password |\n|---|---|\n| alice | $0 |\n\nThe rest, as it is."),
    ("a.sql", "INSERT INTO t (name, password) VALUES ('alice', '$0'),\n(lower('Bob'), '$0');"),
    ("a.sql", "insert into t (\n  `password`,\n  `name`\n) values (md5('$0'), 'alice');"),
    ("a.sql", "COPY t (id, password, name) FROM stdin;\n1\t$0\talice\n\\.\n"),
    (
        "a.sql",
        "CREATE TABLE t (n float(5,2), password text);\nINSERT INTO t VALUES ('ab', '$0');",
    ),
    ("a.yml", "api_keys: {maps: $0, mail: $0}"),
    ("a.py", 'rows = [["user", "password"], ["alice", "$0"]]'),
    # Commands, calls and addresses
    ("a.sh", "docker login -u alice \\\n  -p $0 registry.example"),
    ("a.sh", 'echo "$0" | docker login -u alice --password-stdin'),
    ("a.sh", "gh auth login --with-token <<< '$0'"),
    ("a.sh", "redis-cli -h main -a $0 ping"),
    ("a.sh", "sqlcmd -U sa -P '$0' -Q go"),
    ("a.sh", "htpasswd -bc users alice $0"),
    ("a.sh", "openssl rsa -in a.pem -passin pass:$0"),
    ("a.sh", "PGPASSWORD=$0 psql -h main"),
    ("a.py", 'run(["docker", "login", "-u", "alice", "-p", "$0"])'),
    ("a.php", '$link = mysqli_connect($host, "alice", "$0", "shop");'),
    ("a.php", "$db = new PDO(dsn('a', 'b'), 'alice', '$0');"),
    ("a.java", 'DriverManager.getConnection(url,\n    "alice", "$0");'),
    ("a.cs", 'new NetworkCredential("alice", "$0")'),
    ("a.pl", 'DBI->connect($dsn, "alice", "$0");'),
    ("a.properties", "url=jdbc:oracle:thin:alice/$0@db:1521/main"),
    ("a.http", "Cookie: theme=dark; sessionid=$0; lang=en"),
    ("a.json", '{"GITHUB_PAT": "$0"}'),
]


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_a_value_goes_and_the_code_around_it_stays(name, form):
    for value in ("HUNTER2xyz", "swordfish"):
        for text in (form, "\ufeffİ é\r\n" + form.replace("\n", "\r\n")):
            for known_name in (name, ""):
                masked = without_secrets(text.replace("$0", value), known_name)
                assert masked == text.replace("$0", "")


COMMON_FORMS = [
    ("a.py", 'DB_PASSWORD = "$0"\n'),
    ("a.py", "API_TOKENS = ['$0']\n"),
    ("a.js", "connect({ password: '$0' });\n"),
    ("a.json", '{"token": "$0"}\n'),
    ("a.yml", "db:\n  password: $0\n"),
    ("a.ini", "password = $0\n"),
    ("a.sh", "export API_KEY=$0\n"),
    ("", "password: $0\n"),
]
SIGNS = "!#$%&()*+,-./:;<=>?@[]^_{|}~"


def random_values(count, length=20):
    chance = random.Random(0)
    alphabet = string.ascii_letters + string.digits + SIGNS
    return ["".join(chance.choices(alphabet, k=length)) for _ in range(count)]


@pytest.mark.parametrize(("name", "form"), COMMON_FORMS)
def test_no_random_value_is_missed(name, form):
    emptied = form.replace("$0", "")
    values = random_values(2000)
    assert [v for v in values if without_secrets(form.replace("$0", v), name) != emptied] == []


@pytest.mark.parametrize(
    "value",
    [
        *("p@ss w0rd!", "pässwörd", 'a\\"b#c', "$2b$12$abc", "MyPassword1", "super_secret_key"),
        *("%KQ3MZo6BLjQx%5r", "Summer(2024)!", "!@#$%^&*", "correct horse battery", "20240101"),
    ],
)
def test_a_value_may_hold_anything(value):
    for name in ("a.py", ""):
        text = f'password = "{value}"; x = "y"'
        assert without_secrets(text, name) == 'password = ""; x = "y"'
    for name in ("a.yml", ""):
        assert without_secrets(f"password: {value}\nx: y", name) == "password: \nx: y"


@pytest.mark.parametrize(
    ("name", "form", "value"),
    [
        ("a.py", 'password = f"$0", "x"', 'Tr0ub{names["a"]}4dor'),
        ("a.py", 'CONFIG = """\ndb:\n  password: $0\n"""', "HUNTER2xyz"),
        ("a.rs", 'let password = r#"$0"#; f("x");', 'a"b1!c'),
        ("a.cpp", 'auto password = R"x($0)x";', 'a)"b1!c'),
        ("a.cs", 'var password = @"$0"; f("x");', 'a""b1!\\'),
        ("a.lua", "password = [==[$0]==]", "a]]b1!c"),
        ("a.rb", "password = %q($0)", "a(b)1!c"),
        ("a.sh", "PASSWORD='$0' run 'x'", "ab1!c\\"),
        ("a.yml", "password: '$0' # it's ours", "it''s1!\\"),
        ("a.ps1", '$password = "$0"; f "x"', 'a`"b1!c'),
        ("a.pl", "my $password = q{$0};", "a{b}1!c"),
    ],
)
def test_a_literal_ends_where_its_language_says(name, form, value):
    for around in ("{}", f"Why?\n```{name[2:]}\n{{}}\n```\nThanks."):
        text = around.format(form)
        masked = without_secrets(text.replace("$0", value), name if around == "{}" else "")
        assert masked == text.replace("$0", "")


def test_a_hunk_is_read_in_the_language_of_its_file():
    patch = (
        "--- a/db.yml\n+++ b/db.yml\n@@ -1 +1,3 @@\n-password: $0\n+api_keys:\n+  - $0\n"
        "--- a/db.py\n+++ b/db.py\n@@ -1 +1 @@\n-password = other\n+password = another\n"
    )
    assert without_secrets(patch.replace("$0", "Summer(2024)")) == patch.replace("$0", "")


@pytest.mark.parametrize(
    ("start", "length"), [("ghp_", 36), ("AKIA", 16), ("sk_live_", 24), ("1234:AA", 33)]
)
def test_a_services_key_needs_no_name(start, length):
    assert "Q" not in without_secrets(f'use("{start}{"Q" * length}")')


def test_colours_hide_nothing():
    line = "\x1b[32m+\x1b[m\x1b[32mpassword: $0\x1b[m\n"
    assert without_secrets(line.replace("$0", "swordfish")) == line.replace("$0", "")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "def login(user: str, password: str, token: Token | None = None):"),
        ("a.py", "connect(password=password, token=self.token)"),
        ("a.py", 'password = input("Password: ").strip() or "x"'),
        ("a.py", 'password = request.form["pass"] + os.getenv("PEPPER")'),
        ("a.py", 'token = f"{user}:{secret}"; api_key = "%s" % given'),
        ("a.py", 'print("Bad password " + given + " for", "alice")'),
        ("a.py", 'cache_key = "users"; max_tokens = 4096'),
        ("a.py", 'PASSWORD_FIELD = "password"'),
        ("a.py", 'tokens = ["while", "return"]'),
        ("a.py", 'COMMIT = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"'),
        ("a.json", '{"password": {"type": "string", "title": "Yours"}, "max_tokens": 128000}'),
        ("a.yml", "password: ${DB_PASSWORD}\ntoken: ${{ secrets.TOKEN }}\nid-token: write"),
        ("a.yml", "max_tokens: 4096\nsecrets: inherit"),
        ("a.yml", "secrets:\n  - db_password\nuses: a/b@9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"),
        ("a.sh", 'export PGPASSWORD="$PASSWORD"\nTOKEN=$(cat file)\nmysql -u root -p shop'),
        ("a.md", "See https://example.org/commit/9f86d081884c7d659a2feaa0c55ad015."),
        ("a.md", "| token | meaning |\n|---|---|\n| while | a loop |"),
    ],
)
def test_code_that_only_handles_secrets_stays(name, text):
    assert without_secrets(text, name) == without_secrets(text) == text


def test_a_value_without_quotes_may_look_like_a_variable_outside_code():
    assert without_secrets("password: my_own\nDB_PASS=my_own") == "password: \nDB_PASS="
    assert without_secrets("password = my_own", "a.ini") == "password = "
    assert without_secrets("password = my_own", "a.py") == "password = my_own"


def test_under_one_line_in_a_thousand_of_pythons_library_is_masked():
    library = Path(random.__file__).parent
    texts = [
        file.read_text() for each in ("email", "http") for file in library.glob(f"{each}/*.py")
    ]
    masked = sum(len(find_credentials(text, "a.py")) for text in texts)
    assert 1000 * masked < sum(text.count("\n") for text in texts)


def calls_to_read(text):
    count = 0

    def note(_frame, _event, _argument):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        find_credentials(text)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize(
    "unit",
    [
        *("e.token=t.token,", "token=f(", 'tokens=["a",', 'token:"a"+', "(user,password)values"),
        *("user,password\n", "a,token\n", "[secrets]\n", "<password>", "login(a,"),
        *('cookie: [[\n"', "token=<<A\n", '["a","password"],'),
    ],
)
def test_ten_times_the_text_is_about_ten_times_the_work(unit):
    assert calls_to_read(unit * 1000) < 13 * calls_to_read(unit * 100)
