"""Well-known products and conventions: their usual spelling, their other names, and the job that they do.

Entries are separated by commas, and the names of one product by `=`. A name that is also an everyday word ends in `?`,
or in `??` if it is far more often that word. The table is a help and not a limit: other products are known by their
place in a sentence.
"""

from collections.abc import Set
from dataclasses import dataclass

from keptwell.text.keys import fold

# One thing has one of these at a time, so naming a second contradicts the first.
RIVALS = {
    "JavaScript package manager": "npm, Yarn, pnpm, Bun",
    "Python package manager": "pip, Pipenv, Poetry?, uv, PDM, Conda, Hatch?",
    "build system": "Maven, Gradle, Bazel, CMake, Meson, sbt, Buck?",
    "bundler": "webpack, Vite, Rollup?, esbuild, Parcel?, Rspack, Turbopack",
    "monorepo tool": "Lerna, Nx, Turborepo",
    "JavaScript test runner": "Jest, Vitest, Mocha, Jasmine?, AVA?",
    "Python test runner": "pytest, unittest",
    "browser test runner": "Cypress, Playwright, Selenium, Puppeteer, WebdriverIO",
    "JavaScript linter": "ESLint, TSLint, Biome, oxlint",
    "Python linter": "Flake8, Pylint, Ruff",
    "JavaScript formatter": "Prettier?, Biome, dprint",
    "Python formatter": "Black?, yapf, autopep8, Ruff",
    "type checker": "mypy, Pyright",
    "CI system": """Jenkins, Buildkite, CircleCI=Circle CI, Travis CI=Travis?, TeamCity, Bamboo?, Drone?, GitLab CI,
        GitHub Actions=GH Actions=GHA, Azure Pipelines""",
    "code host": "GitHub, GitLab, Bitbucket, Gitea",
    "issue tracker": "Jira, Linear?, Asana, Trello, YouTrack, ClickUp, Redmine",
    "wiki": "Confluence, Notion?",
    "host": """Heroku, Netlify, Vercel, Fly.io=Fly??, Render??, Railway?, Cloudflare Pages, Cloudflare Workers,
        GitHub Pages, DigitalOcean=Digital Ocean, Hetzner, Linode, OVH, Scaleway, Vultr, Cloud Run=Google Cloud Run,
        Fargate=AWS Fargate, App Engine, App Runner, Elastic Beanstalk""",
    "web server": "nginx, Caddy, Traefik, HAProxy, Envoy",
    "UI framework": "React?=React.js=ReactJS, Vue=Vue.js=VueJS, Angular, AngularJS, Svelte, Preact, Ember?, SolidJS",
    "site generator": """Next.js=nextjs, Gatsby, Remix?, Nuxt, SvelteKit, Astro, Hugo?, Jekyll, Docusaurus, MkDocs,
        Sphinx""",
    "state library": "Redux, Zustand, MobX, Jotai, Recoil?, Vuex, Pinia",
    "styling": "Sass=SCSS, Tailwind=Tailwind CSS=tailwindcss, Bootstrap?, styled-components, CSS Modules",
    "JavaScript ORM": "Sequelize, Prisma, Drizzle, TypeORM, Knex, Kysely",
    "Python ORM": "SQLAlchemy, Peewee, SQLModel",
    "migration tool": "Flyway, Liquibase, Alembic",
    "validator": "Zod, Yup?, Joi, Valibot",
    "date library": "Moment.js=moment??, Day.js=dayjs, date-fns, Luxon",
    "logger": "Winston?, Pino, Bunyan",
    "job queue": "Celery, Sidekiq, Resque, BullMQ, RQ, Dramatiq",
    "search engine": "Elasticsearch, OpenSearch, Solr, Algolia, Meilisearch, Typesense",
    "mail provider": "SendGrid, Mailgun, Postmark, SES, Resend?, Mandrill",
    "identity provider": "Auth0, Okta, Cognito, Keycloak, Clerk?",
    "pager": "PagerDuty, Opsgenie",
    "flag provider": "LaunchDarkly, Unleash?, Statsig, Flagsmith, GrowthBook",
    "infrastructure tool": "Terraform, Pulumi, CloudFormation, OpenTofu, CDK=AWS CDK",
    "password hash": "bcrypt, scrypt, Argon2=argon2id=argon2i, PBKDF2",
    "licence": "MIT, Apache-2.0, GPL, GPLv2, GPLv3, GPL-3.0, AGPL, AGPL-3.0, LGPL, BSD, BSD-3-Clause, MPL=MPL-2.0, ISC",
    "naming style": "camelCase, snake_case, kebab-case, PascalCase",
    "indentation": "tabs, spaces",
}
# One thing may well have several of these, so a second is only a change when the words say so.
PEERS = {
    "database": """PostgreSQL=Postgres=pgsql=pg?, MySQL, MariaDB, SQLite=sqlite3, SQL Server=MSSQL, MongoDB=Mongo,
        DynamoDB=dynamo?, CockroachDB=crdb=cockroach?, Cassandra?, ScyllaDB, Oracle?, Firestore, Spanner?, CouchDB,
        Couchbase, TiDB, Neo4j""",
    "web framework": """Express?=Express.js, Fastify, Koa, Hono, NestJS, Django, Flask, FastAPI, Rails?=Ruby on Rails,
        Sinatra, Laravel, Symfony, Gin?, Axum, Actix, Spring Boot, Quarkus, Ktor, Phoenix?""",
    "warehouse": "BigQuery, Snowflake?, Redshift, ClickHouse, Databricks, DuckDB",
    "cache": "Redis, Memcached, Valkey",
    "broker": """Kafka=Apache Kafka, RabbitMQ, SQS=AWS SQS=Amazon SQS, NATS, Pulsar?, Kinesis, Pub/Sub=pubsub,
        ActiveMQ, Redpanda""",
    "cloud": "AWS=Amazon Web Services, GCP=Google Cloud=Google Cloud Platform, Azure=Microsoft Azure",
    "compute": """EC2=AWS EC2=Amazon EC2, Lambda??=AWS Lambda, Cloud Functions, Compute Engine, Azure Functions, VMware,
        Proxmox, bare metal?""",
    "object store": "S3=AWS S3=Amazon S3, GCS=Google Cloud Storage, R2, MinIO",
    "orchestrator": """Kubernetes=k8s, k3s, OpenShift, Nomad?, ECS=AWS ECS=Amazon ECS, EKS=AWS EKS=Amazon EKS, GKE, AKS,
        Docker Swarm""",
    "container tool": "Docker, Podman",
    "CDN": "Cloudflare, CloudFront, Fastly, Akamai",
    "language": """Python, JavaScript=JS, TypeScript=TS, Java, Kotlin, Go??=Golang, Rust, Ruby?, PHP, Swift?, Scala,
        Elixir, C?, C#=csharp, C++=cpp, Dart?, Objective-C, F#, Perl, Erlang, Haskell, OCaml, Clojure, Lua, Zig""",
    "runtime": "Node.js=node?=nodejs, Deno, Bun",
    "platform": "Linux, macOS, Windows?, iOS, Android, Ubuntu, Debian, Alpine?, RHEL, CentOS, Fedora, NixOS, FreeBSD",
    "browser": "Chrome?, Firefox, Safari?",
    "payment provider": "Stripe, Adyen, Braintree, PayPal, Paddle?, Mollie",
    "monitoring": "Datadog, Prometheus, Grafana, Sentry, Honeycomb, Splunk, Rollbar, Bugsnag, New Relic, CloudWatch",
    "analytics": "Amplitude?, Mixpanel, PostHog, Google Analytics",
    "secret store": "Vault?=HashiCorp Vault, Doppler, 1Password, Secrets Manager=AWS Secrets Manager",
    "chat": "Slack?, Discord, Mattermost",
    "protocol": "GraphQL, gRPC, REST??, tRPC, SOAP?, WebSockets=websocket, SSE",
    "data format": "JSON, YAML, TOML, XML, CSV, Protobuf=Protocol Buffers, Avro, Parquet, XLSX, PDF, msgpack",
    "editor": "Vim, Neovim, Emacs, VSCode, IntelliJ",
}
OTHERS = """
    Julia??, R??, Bash, PowerShell, SQL, WebAssembly=wasm, JVM, .NET=dotnet, ASP.NET, etcd, TimescaleDB, InfluxDB,
    Aurora?, RDS, Cloud SQL, PlanetScale, Neon?, Supabase, Firebase, Vitess, PgBouncer, pgvector, PostGIS, RocksDB,
    Pinecone, Qdrant, Weaviate, Milvus, FAISS, ZeroMQ, MQTT, SNS, EventBridge, Temporal??, Airflow, Dagster, Prefect?,
    dbt, Spark?=Apache Spark, Flink, Hadoop, Debezium, Fivetran, Airbyte, React Native, WordPress, jQuery, htmx,
    Flutter, Expo?, Electron?, Tauri, SwiftUI, UIKit, Jetpack Compose, Qt, Unity?, Godot, RxJS, SWR,
    TanStack Query=React Query,
    React Router, React Hook Form, Formik, Apollo?, Storybook, PostCSS, MUI=Material UI, Chakra UI, shadcn/ui=shadcn,
    D3=d3.js, Chart.js, Three.js, Mapbox, Leaflet?, Lodash, Axios, i18next, Socket.IO, Starlette, aiohttp, HTTPX,
    Requests??, Pydantic, Uvicorn, Gunicorn, asyncio, Jinja=Jinja2, Spring??, Tokio, Serde, Mongoose, Hibernate?, GORM,
    sqlx, Diesel?, ActiveRecord, Entity Framework, NumPy, pandas, Polars, SciPy, scikit-learn=sklearn, PyTorch,
    TensorFlow, JAX, Keras, XGBoost, ONNX, CUDA, MLflow, LangChain, Ollama, OpenAI, Anthropic, Jupyter, Cargo?, Nix,
    Homebrew, Babel, SWC, isort, RuboCop, Clippy, golangci-lint, Husky, Dependabot, Renovate?, SonarQube, Snyk, tox,
    JUnit, Mockito, RSpec, Testcontainers, k6, Git, Mercurial, Docker Compose, Helm?, Kustomize, Argo CD=ArgoCD, Flux?,
    Ansible, Chef?, Puppet?, Packer?, Consul?, systemd, Apache, Istio, Linkerd, Kong, Varnish?, Tailscale, WireGuard,
    Loki, Jaeger, OpenTelemetry=otel, Kibana, Logstash, Log4j, Loguru, Segment??, Metabase, Looker, Tableau, Plaid,
    Shopify, Twilio, Mailchimp, Salesforce, HubSpot, Zendesk, Intercom, Contentful, Strapi, Figma, Thrift?, OpenAPI,
    WebRTC, OAuth=OAuth2, OIDC=OpenID Connect, SAML, LDAP, JWT=JWTs, OpenSSL, FFmpeg, ImageMagick
"""
# Questions of design, and words for their usual answers.
APPROACHES = {
    "API style": "rest graphql grpc soap trpc",
    "delivery of updates": "poll websockets webhook sse",
    "sign-in": "password passwordless sso oauth oidc saml passkey magic ldap",
    "session": "cookie cookies jwt bearer",
    "identifier": "increment sequential sequentially serial uuid uuidv4 uuidv7 ulid nanoid cuid",
    "number": "float decimal integer cents",
    "repository layout": "monorepo polyrepo submodule",
    "architecture": "monolith microservice serverless",
    "rendering": "ssr spa prerendered",
    "file storage": "disk filesystem nfs s3 gcs bucket blob",
    "merging": "squash rebase",
    "branching": "gitflow trunk",
    "versioning": "semver calver",
    "pagination": "offset cursor keyset",
    "time zone": "utc timezone",
    "module system": "commonjs esm",
    "concurrency": "callback promise await thread asyncio",
    "trigger": "manual manually automatic automatically automated",
}
JOBS = frozenset(RIVALS | PEERS)
_HOSTING = frozenset({"host", "cloud", "compute", "orchestrator", "platform", "CI system"})
# The products of these jobs are ways of writing things down, and no part of a system.
_CONVENTIONS = frozenset({"licence", "naming style", "indentation"})
_PLAIN_FORMATS = ("JSON", "YAML", "TOML", "XML", "CSV", "XLSX", "PDF")
# A product of one job can take over from a product of another job in the same field.
_FIELDS = (
    {"database", "warehouse", "cache", "search engine", "object store", "broker", "job queue"},
    {"host", "cloud", "compute", "orchestrator", "CDN", "container tool", "object store", "code host", "CI system"},
    {"language", "runtime", "web framework", "UI framework", "site generator", "platform"},
    {"protocol", "data format", "broker"},
    {"chat", "monitoring", "pager", "issue tracker", "code host", "wiki"},
)
LONGEST = 3
"""The most words in a product's name."""


@dataclass(frozen=True, slots=True)
class Product:
    name: str
    """Its usual spelling."""
    jobs: frozenset[str]
    everyday: bool
    """The spelling that it was found by is also an ordinary word or a given name."""
    seldom_meant: bool
    """That spelling is far more often the ordinary word."""

    @property
    def host(self) -> bool:
        return bool(self.jobs & _HOSTING)


def _by_spelling() -> dict[str, Product]:
    table: dict[str, Product] = {}
    for job, entries in (RIVALS | PEERS | {"": OTHERS}).items():
        for names in (entry.strip().split("=") for entry in entries.split(",")):
            for name in names:
                key = fold(name.rstrip("?"))
                jobs = (table[key].jobs if key in table else frozenset()) | ({job} & JOBS)
                table[key] = Product(names[0].rstrip("?"), jobs, name.endswith("?"), name.endswith("??"))
    return table


PRODUCTS = _by_spelling()
"""By folded spelling."""
TECHNOLOGIES = {
    key: each for key, each in PRODUCTS.items() if not each.jobs & _CONVENTIONS and each.name not in _PLAIN_FORMATS
}
"""Those of them that are entities of the graph."""
FAMILIES = {key.replace(" ", "-"): each.jobs for key, each in PRODUCTS.items() if each.jobs and not each.seldom_meant}
"""The jobs that each does, by the words in which a text may be searched for it."""


def spellings(job: str) -> list[str]:
    return [name for name, jobs in FAMILIES.items() if job in jobs]


def is_host(name: str) -> bool:
    product = PRODUCTS.get(fold(name))
    return product is not None and product.host


def do_other_jobs(one: Set[str], other: Set[str]) -> bool:
    """Whether products with these jobs are known, and could not stand in for each other."""
    if not one & JOBS or not other & JOBS or one & other & JOBS:
        return False
    return not any(one & field and other & field for field in _FIELDS)
