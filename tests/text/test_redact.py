import base64
import json
import random
import re
import string
import uuid

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
)

from keptwell import Turn
from keptwell.text.redact import only_redactions, redact
from keptwell.text.secrets.shapes import PROVIDER_PREFIXES

ALPHANUMERIC = string.ascii_letters + string.digits


def noise(length, alphabet=ALPHANUMERIC, seed=1):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def provider_keys(seed=1):
    body = noise(40, seed=seed)
    prefixes = "sk- sk-ant-api03- sk-proj- sk_live_ rk_test_ whsec_ ghp_ gho_ github_pat_ glpat-"
    prefixes += " xoxb-1234-5678- AIza ya29. hf_ gsk_ npm_ pypi- dop_v1_ shpat_ hvs. lin_api_ 1//0"
    return [
        *(prefix + body for prefix in prefixes.split()),
        "AK" + "IA" + noise(16, string.ascii_uppercase + "234567", seed),
        "S" + "G." + body[:22] + "." + body,
        "ey" + "J" + body[:17] + ".ey" + "J" + body + "." + body[::-1],
        "123456789:" + "AA" + body[:33],
    ]


@pytest.mark.parametrize("key", [*provider_keys(), "sk-" + "a" * 32, "ghp" + "_" + "x1" * 18])
def test_provider_keys_go_and_the_sentence_stays(key):
    assert redact(f"use {key}, then deploy.") == "use [redacted], then deploy."


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("postgres://app:{}@db.internal:5432/shop", "hunter2"),
        ("redis://:{}@cache", "p@ss/w0rd"),
        ("https://{}@git.example.com/a/b.git", noise(32)),
        ("postgres://app:{}@/shop?host=/run/postgresql", "swordfish"),
        ("postgres://app:{}@%2Frun%2Fpostgresql/shop", "swordfish"),
        ("amqp://app:{}@:5672", "swordfish"),
        ("postgres://app:{}@{{host}}/shop", "swordfish"),
        ("https://aws:{}@packages.example.com/simple/", noise(1100)),
        ("https://{}@packages.example.com/simple/", noise(1100)),
        ("curl -u aws:{} https://example.com", noise(1100)),
        ("mysql -u ana -p'{}' shop", noise(1100)),
        ("https://api.example.com/bot{}/getMe", "123456789:" + "AA" + noise(33)),
        ("kind: Secret\ndata:\n  dsn: {0}\n\n  url: {0}\n\ntype: Opaque", "c3dvcmRmaXNo"),
        ("https://example.com/v1?api_key={}&page=2", noise(20)),
        ("https://example.com/blob?sv=2024&sig={}&se=1", noise(40)),
        ("https://hooks.slack" + ".com/services/{}", "T000/B000/" + noise(24)),
        ("Authorization: Bearer {}", "abcdef"),
        ('-H "Authorization: Basic {}" -X POST', "dXNlcjpwYXNz"),
        ("X-Api-Key: {}", noise(32, "0123456789abcdef")),
        ("Cookie: {}", "sid=" + noise(20) + "; theme=dark"),
        ("DB_PASSWORD={} make run", "swordfish"),
        ("PGPASSWORD={} psql", "correct_horse"),
        ("DB_PASSWORD_READONLY={} make run", "swordfish9"),
        ('API_TOKEN_BILLING = "{}"', noise(32, "0123456789abcdef")),
        ("SECRET_MAIL_EU: {}", noise(32, "0123456789abcdef")),
        ("export AWS_SECRET_ACCESS_KEY={}", "/" + noise(20) + "/" + noise(18, seed=2)),
        ("STRIPE_KEY={}", noise(32, "0123456789abcdef")),
        ("HEROKU_API_KEY={}", "550e8400-e29b-41d4-a716-446655440000"),
        ("password: {}", "swordfish"),
        ("**Password:** {}", "Tr0ub4dor&3"),
        ('password = "{}"', "correct horse battery staple"),
        ('api_key: str = "{}"', noise(20)),
        ('{{"clientSecret": "{}", "id": 4}}', "shh-very-quiet"),
        ('{{\\"password\\": \\"{}\\"}}', "hunter2"),
        ("<password>{}</password>", "swordfish"),
        ("Server=db;Password={};Database=shop", "hunter2"),
        ("//registry.example.com/:_authToken={}", noise(30)),
        ("deploy --token {} --force", noise(20)),
        ("login --password {} --user ana", "swordfish"),
        ("login --password={}", "swordfish"),
        ("mysql -u root -p{} shop", "hunter2"),
        ("curl -s -u ana:{} https://example.com", "swordfish"),
        ("docker login -u ana -p {}", "swordfish"),
        ("CREATE USER ana WITH PASSWORD '{}';", "swordfish"),
        ("The password is {}.", "hunter2"),
        ("the password is {}", "SuperSecret"),
        ("the password is {} for both", "correct_horse_battery"),
        ("password: {}", "OpenSesame"),
        ("the wifi password is {}", "swordfish"),
        ("the admin password for the staging db is {}, keep it safe", "S3cret!pass"),
        ("log in as ana with password {} on staging", "Winter2024!"),
        ("I changed the password to {}", "hunter22"),
        ("my api key is {}", noise(24, "0123456789abcdef")),
        ("the creds are admin:{}", "swordfish"),
        ("SESSION_TOKEN={} next", noise(900)),
        ("the door PIN is {}", "4821"),
        ("Mi contraseña es {}", "Verano2024xq!"),
        ("La contraseña del servidor de pruebas es {}, no la compartas.", "verano24"),
        ("Mein Passwort ist {}.", "Sommer2024xq!"),
        ("Das Datenbankpasswort lautet „{}“.", "sonnenblume"),
        ("Mon mot de passe est « {} ».", "tournesol"),
        ("私のパスワードは{}です。", "Natsu2024xq!"),
        ("パスワードは「{}」です", "ひまわり畑"),
        ("我的密码是{}，别告诉别人。", "xiatian"),
        ("数据库密码改成{}了", "Xiatian2024"),
        ("비밀번호는 {}입니다.", "yeoreum2024!"),
        ("Пароль от базы — {}", "Лето2024!"),
        ("Şifrem {} oldu.", "yaz2024xq"),
        ("मेरा पासवर्ड {} है।", "Garmi@2024"),
        ("كلمة المرور هي {}", "48213977"),
        ("Der API-Schlüssel ist {}", noise(32, "0123456789abcdef")),
        ("トークンは {} です", noise(32, "0123456789abcdef")),
        ('{{"environment":[{{"name":"DB_PASSWORD","value":"{}"}}]}}', "Xk29fjQp7LmZa1"),
        ('{{\n  "name": "DB_PASSWORD",\n  "value": "{}"\n}}', "swordfish"),
        ('<add key="SmtpPassword" value="{}" />', "swordfish"),
        ('variable "db_password" {{\n  type = string\n  default = "{}"\n}}', "swordfish"),
        ('{{"api_keys":["{0}", "{0}"]}}', noise(24)),
        ("passwords:\n  - {0}\n  - {0}\nport: 5432", "swordfish"),
        ("| Host | Password | Role |\n|---|---|---|\n| db1 | `{0}` | admin |\n| db2 | {0} | reader |", "swordfish"),
        ("<table><tr><th>User</th><th>Password</th></tr>\n<tr><td>ana</td><td><b>{}</b></td></tr></table>", "hunter2"),
        ("user,password,role\nana,{0},admin\nbo,{0},reader", "swordfish"),
        ('get(url, auth=("bob", "{}"))', "swordfish"),
        ('smtp.login("ana@example.com", "{}")', "swordfish"),
        ('os.getenv("DB_PASSWORD", "{}")', "swordfish"),
        ("gh secret set TOKEN --body {}", noise(20)),
        ('gh secret set DEPLOY --repo a/b --body "{}"', "swordfish"),
        ("echo {} | docker login -u ana --password-stdin", "swordfish"),
        ("sqlcmd -S db -U sa -P '{}'", "sword fish"),
        ("db.example.com:5432:shop:ana:{}", "swordfish"),
        ("kind: Secret\ndata:\n  dsn: {}\n---\nkind: ConfigMap\ndata:\n  mode: quick", "c3dvcmRmaXNo"),
        ("the passphrase is {}.", "correct horse battery staple"),
        ("try {} as the password, it worked for me", "Winter2024"),
        ("sign in as ana, {} gets you through", "Winter2024!"),
        ("mudei a senha do servidor pra {} ontem", "Jabuti@5820"),
        ("Mein Passwort ist {}.", "sonnenblume"),
        ('it has a passphrase, it\'s "{}"', "walnut ferry dim"),
        ("| Field | Value |\n|---|---|\n| Password | {} |", "swordfish"),
        ("use {} as the api key", noise(32, "0123456789abcdef")),
        ("ssh root@10.0.0.4 with {}", "Tr0ub4dor&3"),
        ("le credenziali sono giulia / {}", "pistacchio07"),
        ("Přihlas se heslem {} a podívej se", "Veverka2750"),
        ("unlock the vault with `{}`, then add the host", "gloomy-tractor-pear-vine"),
        ("the password for the notifier is below\n\n{}", "Trunk_p0rt66"),
        ("bindpw {}", "Dz7!foK3rq8"),
        ("serve la password, che è {}", "tre-gatti-sul-molo"),
        ("the pass is {} I think", "crumpetsatnoon"),
        ("give it {} as its password", "hN5-tqZ8_wc3Lr"),
        ("use {} as the admin password", "swordfish"),
        ("the app password is {} so use that", "qvzr hmkd wbxe tnjo"),
        ("{} is the password for the zip", "q3-ledger-Finch"),
        ("define( 'DB_PASSWORD', '{}' );", "s0urdough(Rye)"),
        ("DB_PASSWORD={0}\n\nso I typed {0} again", "hunter22"),
        ("paste {} into the box", noise(40)),
        ("kind: Secret\nstringData:\n  a: |\n    {0}\n  b: >- # note\n    {0}\ntype: Opaque", "sword\n\n    fish"),
        ("kind: Secret\r\nstringData:\r\n  a: |2\r\n    {}\r\ntype: Opaque", '{"user": "ana",\r\n    "word": "fish"}'),
        ('kind: Secret\nstringData:\n  empty:\n  a: {0}\n  b: "{0}"', "/sword/fish's"),
        ("kty: oct\nk: {}\nkid: first", noise(22)),
        ("password={}", "/Xk29/fjQp"),
        ("DB_PASSWORD={} make run", "hunter2.xyz"),
        ('password: "{}"', "Summer.rain"),
        ("login --password {}", "/hunter2"),
        ("password: {}", "1990-04-12"),
        ("my password for the bank is {}.", "12.04.1990"),
        ("Mein Passwort ist {}.", "12.04.1990"),
        ("mysql -u root -p{} shop", "1990-04-12"),
        ("password: {}", "ab'cd9xyz"),
        ("the password is {}, keep it", "ab`cd9xyz"),
        ("DB_PASSWORD={} make run", "o'brien"),
        ("DB_PASSWORD={} make run", 'hunter2"xyzzy'),
        ("password: '{}'", "it''s4me"),
        ("PASSWORD='{}' make run", "sword'\\''fish"),
        ('password = """{}"""', "hunter2"),
        ('sshpass -p "{}" ssh db', 'sword\\"fish'),
        ("postgres://app:{}@db/shop", "sword'fish"),
    ],
    ids=lambda value: value[:40],
)
def test_labelled_secrets_go(template, secret):
    assert redact(template.format(secret)) == template.format("[redacted]")


HARMLESS = [
    "/usr/local/lib/python3.11/site-packages/auth/token.py",
    r"C:\Users\ana\AppData\Local\keys\README.md",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "sha256:" + noise(64, "0123456789abcdef"),
    "request 550e8400-e29b-41d4-a716-446655440000",
    "the idempotency key is 550e8400-e29b-41d4-a716-446655440000",
    "released v2.14.0-rc.1 on 2026-03-04T10:00:00Z",
    "API_KEY=$API_KEY",
    'password: "${DB_PASSWORD}"',
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "Authorization: Bearer $TOKEN",
    "Authorization: Bearer <token>",
    "postgres://app:${PASSWORD}@db/shop",
    "http://localhost:3000/@ana",
    "git@github.com:acme/shop.git",
    "ssh://git@example.com:22/shop",
    "OPENAI_API_KEY=your-key-here",
    "OPENAI_API_KEY=sk-...",
    "the api key is in STRIPE_API_KEY",
    "the token is GITHUB_TOKEN",
    "private_key: ~/.ssh/id_ed25519",
    "PWD=/home/ana/shop",
    "TOKEN_LIMIT=10000000 PASSWORD_HASHER=argon2id SECRET_NAME=billing2024 TOKEN_DECODER = base64decode(raw)",
    'password = request.form["password"]',
    "token = get_token(user)",
    "connect(password=password, token=self.token)",
    "def login(password: str, token: Optional[str] = None):",
    "password: SecretStr",
    "save({password: hashedPassword})",
    "if password == other:",
    "def get(auth: httpx2.Auth, private_key: Ed25519PrivateKey): pass",
    "api(token=token).update(1)",
    'HEADER_ACCESS_TOKEN = "X-Access-Token"',
    'HEX_PAT = "[0-9a-f]{1,4}"',
    "postgresql://user:password@localhost/shop",
    "max_tokens=4096 and token_ttl=3600",
    "npm_config_registry_url_override_value",
    "sk-learn-compatible-estimators",
    "task-runner-configuration-2024",
    "the password is stored in 1Password",
    "the password is wrong",
    "the password is case-sensitive.",
    "every password is argon2id",
    "the password is 12 characters or more",
    "the token is rotated every 90 days",
    "the token is base64url",
    "the signing key is RS256",
    "send the password to support",
    "password reset emails expire after 1h",
    "all tests pass: 1204",
    "pass --password-stdin to docker login",
    "the primary key is tenant_id",
    "the file starts with -----BEGIN PRIVATE KEY----- on its own line",
    "wrap it in `<private>` and `</private>` to hide it",
    "write `a <private> tag`, or `<private>…</private>`, or ``<private>``",
    "```xml\n<private>\n```\nand the rest",
    "The CSRF token is base64-encoded",
    "The design token is color-primary-500",
    "token: color-primary-500",
    "All three checks pass: `lint`, `test` and `build`.",
    "--- PASS: TestRetry401CallsReject (0.00s)",
    "auth := &http.BasicAuth{",
    "passwords are hashed by PBKDF2PasswordHasher since Django 1.4, see #4821 and AUTH-1234",
    "Mein Passwort ist abgelaufen. La contraseña es obligatoria. 密码是必填的。パスワードは bcrypt で保存します。",
    "\n| Setting | Password | Tokens |\n|---|---|---|\n| ssh | required | 12,000 |\n",
    '"integrity": "sha512-' + noise(86) + '=="',
    "https://docs.example.com/d/" + noise(44) + "/edit",
    "ssh-ed25519 AAAAC3" + noise(62),
    "see Issue#1234, logo@2x, Sheet1!A10 and Python3! Mail Ana2@Example.com about q=Caf%C3%A9",
    "log in to staging01; the password for worker12 is in the vault",
    "password_file=/run/secrets/db1",
    "password: /run/secrets/db1",
    "the password is db1.txt",
    'resetPassword: "/v2/auth/reset"',
    "PWD=/app2",
    "password changed: 2026-03-04",
    "password for staging last rotated: 2026-03-04",
    "Passwort geändert: 2026-03-04",
    '"check-password": "1.2.3"',
    "the password is Ana's.",
    "le mot de passe est l'ancien.",
    "jwk = {kty: 'EC', d: encodedPrivateScalar, k: toBase64UrlWithoutPadding(raw)}",
    "fn load() -> PKey<Private> { todo!() }",
]


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_is_untouched(text):
    assert redact(text) == text


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n", " "])
@pytest.mark.parametrize("whole", [True, False])
def test_private_key_blocks_go_whole_or_cut_short(line_break, whole):
    lines = ["-----BEGIN RSA PRIVATE" + " KEY-----", noise(64), noise(64, seed=2)]
    lines += ["Zm9v==", "-----END RSA PRIVATE" + " KEY-----"] if whole else []
    assert redact(f"here {line_break.join(lines)} is mine") == "here [redacted] is mine"


@pytest.fixture(scope="module")
def private_keys():
    keys = [rsa.generate_private_key(65537, 2048), *map(ec.generate_private_key, (ec.SECP256R1(), ec.SECP521R1()))]
    forms = PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL, PrivateFormat.OpenSSH
    files = [key.private_bytes(Encoding.PEM, form, NoEncryption()) for key in keys for form in forms]
    files.append(keys[0].private_bytes(Encoding.PEM, forms[0], BestAvailableEncryption(b"swordfish")))
    files.append(ed25519.Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, forms[2], NoEncryption()))
    return [*(file.decode().splitlines()[1:-1] for file in files), [base64.b64encode(files[0]).decode()]]


@pytest.mark.parametrize("line_break", ["", "\n", "\r\n  ", "\\n", " ", '" +\n  "'])
def test_private_keys_go_without_their_pem_lines(private_keys, line_break):
    for lines in private_keys:
        whole = lines if len(lines[-1]) >= 16 else lines[:-1]  # a short last line may happen to read as a word
        assert redact(f"here: {line_break.join(whole)}\nThanks") == "here: [redacted]\nThanks"


def test_a_bare_key_loses_its_short_last_line_and_a_certificate_stays():
    rest = f"{noise(48)}\n{noise(64, seed=2)}\nZm9vYg=="
    key, certificate = (
        base64.b64encode(bytes.fromhex(start)).decode() + rest
        for start in ("308204a40201000282010100", "3082035d30820245a0030201")
    )
    assert redact(f"{key}\nPORT=80") == "[redacted]\nPORT=80"
    assert redact(certificate) == certificate


@pytest.mark.parametrize("write", [json.dumps, repr, lambda key: json.dumps(json.dumps(key, indent=2))])
def test_a_json_web_key_keeps_only_its_public_members(write):
    private = {name: noise(22, seed=name) + "-_" + noise(300) for name in ("d", "p", "q", "dp", "dq", "qi")}
    private["k"] = noise(22, seed=3)
    public = {"kty": "RSA", "kid": "first", "n": noise(342, seed=2), "e": "AQAB"}
    assert redact(write(private | public)) == write(dict.fromkeys(private, "[redacted]") | public)


def test_placeholders_in_a_kubernetes_secret_stay():
    text = 'kind: Secret\nstringData:\n  a: |\n    {{ .Values.a | b64enc }}\n  b: "${B}" # set in CI\n  c: your-key\n'
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <private>b</private> c", "a [private] c"),
        ("a <PRIVATE>b\nb</Private > c", "a [private] c"),
        ("a <private reason='hr'>b</private> c", "a [private] c"),
        ("a <private>b <private>c</private> d</private> e", "a [private] e"),
        ("a <private>b</private> c <private>d", "a [private] c [private]"),
        ("a <private>b <private>c</private> d", "a [private]"),
        ("use `<private>` so: <private>b</private> c", "use `<private>` so: [private] c"),
        ("a `<private>900 euros</private>` c", "a `[private]` c"),
        ("a `<private>` b </private> c", "a `[private] c"),
        ("a <private>b `</private>` c</private> d", "a [private] d"),
        ("a</private> b<private>c", "a</private> b[private]"),
        ("a<Private>b</Private> c", "a[private] c"),
    ],
)
def test_private_spans_go(text, expected):
    assert redact(text) == expected


def test_text_that_was_all_secret_is_recognised():
    assert only_redactions(redact("<private>salary</private>."))
    assert not only_redactions(redact("pay <private>salary</private>"))


@pytest.mark.parametrize("seed", range(20))
def test_keys_among_harmless_lines_go_and_nothing_else_does(seed):
    chance = random.Random(seed)
    keys = provider_keys(seed)
    lines = [(text, text) for text in HARMLESS]
    for key in keys:
        frame = chance.choice(["{}", "({})", '"{}"', "x={}", "`{}`.", "鍵は{}です", "a\\n{}"])
        lines.append((frame.format(key), frame.format("[redacted]")))
    chance.shuffle(lines)
    given, expected = (" ;\n".join(column) for column in zip(*lines, strict=True))
    assert redact(given) == expected


@pytest.mark.parametrize("seed", range(10))
def test_redaction_is_idempotent(seed):
    chance = random.Random(seed)
    pieces = [*" :=\"'`\n@/<>[]", "password", "TOKEN", " is ", "://", "--", "Bearer ", "hunter2"]
    pieces += ["<private>", "</private>", "[redacted]", "key", *provider_keys(seed)[:3]]
    for _ in range(300):
        once = redact("".join(chance.choices(pieces, k=chance.randint(1, 14))))
        assert redact(once) == once


TOKEN_PLACES = [
    "the api key is {}",
    "the api key is:\n{}",
    "the api key (staging) is {}",
    "API key - {}",
    "token -> {}",
    "{} is the api key",
    "use this token {} for staging",
    '{{"client_secret": "{}"}}',
    'setenv("API_KEY", "{}")',
    'os.environ["MAPS_API_KEY"] = "{}"',
    "X-Api-Key: {}",
    "--api-key={}",
    "ENV API_TOKEN {}",
    "client-key-data: {}",
    "vault login {}",
    "https://example.com/cb?access_token={}&state=1",
    "https://example.com/file?X-Amz-Signature={}",
    "//registry.example.com/:_authToken={}",
    "Set-Cookie: sid={}; Path=/",
]
PASSWORD_PLACES = [
    "the db password is {}",
    "{} is the staging password",
    "| password | {} |",
    "password:\n  {}",
    "- name: DB_PASSWORD\n  value: {}",
    "PGPASSWORD={} psql",
    "postgres://app:{}@db:5432/shop",
    "Server=db;Password={};",
    "machine example.com login ana password {}",
    "log in with admin / {}",
    "Passwort: {}",
    "密码：{}",
]


@pytest.mark.parametrize("seed", range(10))
def test_no_piece_of_a_random_secret_survives_beside_its_label(seed):
    chance = random.Random(seed)
    for places, length, marks in (TOKEN_PLACES, 24, ""), (PASSWORD_PLACES, 3, "!%*"):
        for place in places:
            middle = "".join(chance.choices(ALPHANUMERIC, k=chance.randint(length, 3 * length)))
            secret = f"q7Z{middle}{chance.choice(marks) if marks else ''}4xK9"
            left = redact(place.format(secret))
            assert not any(secret[i : i + 5] in left for i in range(len(secret) - 4)), place


@pytest.mark.parametrize("prefixes", PROVIDER_PREFIXES)
def test_every_listed_prefix_is_found(prefixes):
    first = re.sub(r"\(\?:(\w+)[^)]*\)|\[(\w)\w*\]", r"\1\2", prefixes).replace("[-_]", "-").replace("\\", "")
    for prefix in first.split("|"):
        assert redact(f"see {prefix}{noise(40)} there") == "see [redacted] there"


@pytest.mark.parametrize("seed", range(10))
def test_paths_hashes_dates_and_versions_are_untouched_even_beside_a_label(seed):
    chance = random.Random(seed)
    frames = ["{}", "the token parser changed in {}", "see {} for the password rules", "cache key: {}", "auth fix ({})"]
    for _ in range(20):
        digest, number = chance.randbytes(32).hex(), chance.randint
        values = [
            digest[: chance.choice([7, 12, 32, 40, 64])],
            f"sha256:{digest}",
            str(uuid.UUID(digest[:32])),
            f"{number(1990, 2040)}-{number(1, 12):02}-{number(1, 28):02}T{number(0, 23):02}:30:00Z",
            f"v{number(0, 30)}.{number(0, 99)}.{number(0, 99)}-rc.{number(1, 9)}",
            f"src/auth/{chance.choice(['token', 'secret', 'password'])}_store{number(1, 9)}.py:{number(1, 999)}",
            f"C:\\Users\\ana\\keys\\{digest[:8]}.json",
            f"https://example.com:8443/commit/{digest[:40]}",
        ]
        for text in (chance.choice(frames).format(value) for value in values):
            assert redact(text) == text


OPENINGS = [
    "a",
    "eyJ",
    "sk-",
    "password=",
    "key ",
    "://a:",
    "<private ",
    "curl ",
    'token="',
    "pw:\n",
    "x is the ",
    "a/",
    "--from-literal=a=",
    "pw=a1'",
    "kty d:",
    "MIIEowIBAAKCAQEA" * 3 + ":\n",
    "kind: Secret\ndata:\n a: |\n\n",
]


@pytest.mark.parametrize("unit", OPENINGS)
def test_long_repetitive_text_finishes(unit):
    assert redact(unit * (64_000 // len(unit)) + "\ndone").endswith("done")


def test_names_lose_their_secrets_and_stay_apart(keywords_only, memory, home):
    first, second = provider_keys(1)[6], provider_keys(2)[6]
    for key in first, second:
        there = memory.using(workspace=f"w {key}", project=f"p {key}", session=f"s {key}", agent=f"a {key}")
        there.remember(f"The logo is {'teal' if key == first else 'red'}")
        there.add_turns(f"t {key}", [Turn("user", "hello")])
    [fact] = memory.using(workspace=f"w {first}").recent(project=f"p {first}", form="fact")
    assert fact.text == "The logo is teal"
    memory.data.export(home.parent / "all.jsonl")
    files = [path for path in (*home.rglob("*"), home.parent / "all.jsonl") if path.is_file()]
    assert not any(first[4:20].encode() in path.read_bytes() for path in files)
