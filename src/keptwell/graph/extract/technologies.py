"""Widely used technologies: their usual spelling, their other names, and which of them host software.

Entries are separated by commas and the names of one technology by `=`. A name that is also an everyday word
ends in `?`. The list is a help and not a limit: other technologies are known by their place in a sentence.
"""

from dataclasses import dataclass

from keptwell.text.names import fold

HOSTS = """
AWS=Amazon Web Services, GCP=Google Cloud=Google Cloud Platform, Azure=Microsoft Azure, DigitalOcean=Digital Ocean,
Hetzner, Linode, OVH, Scaleway, Vultr, Heroku, Vercel, Netlify, Fly.io, Render?, Railway?, Cloudflare Workers,
Cloudflare Pages, GitHub Pages, Kubernetes=k8s, k3s, OpenShift, Nomad?, Docker Swarm, EC2=AWS EC2=Amazon EC2,
ECS=AWS ECS=Amazon ECS, EKS=AWS EKS=Amazon EKS, Fargate=AWS Fargate, Lambda?=AWS Lambda, Elastic Beanstalk, App Runner,
GKE, Cloud Run=Google Cloud Run, App Engine, Cloud Functions, Compute Engine, AKS, Azure Functions, VMware, Proxmox,
Linux, Ubuntu, Debian, Alpine?, RHEL, CentOS, Fedora, NixOS, FreeBSD, macOS, Windows?, Android, iOS, bare metal?,
Jenkins, CircleCI=Circle CI, GitHub Actions=GH Actions, GitLab CI, Buildkite, Travis CI, TeamCity, Azure Pipelines
"""

OTHERS = """
Python, JavaScript=JS, TypeScript=TS, Go?=Golang, Rust, Java, Kotlin, Scala, Swift?, Objective-C, C?, C++=cpp,
C#=csharp, F#, Ruby?, PHP, Perl, Elixir, Erlang, Haskell, OCaml, Clojure, Lua, Dart?, Zig, Julia?, R?, Bash, PowerShell,
SQL, WebAssembly=wasm, Node.js=node?=nodejs, Deno, Bun, JVM, .NET=dotnet, ASP.NET, PostgreSQL=Postgres=pgsql=pg?, MySQL,
MariaDB, SQLite=sqlite3, SQL Server=MSSQL, Oracle?, CockroachDB=crdb=cockroach?, MongoDB=Mongo, DynamoDB=dynamo?,
Cassandra?, ScyllaDB, CouchDB, Couchbase, Redis, Valkey, Memcached, etcd, Neo4j, ClickHouse, DuckDB, BigQuery,
Snowflake?, Redshift, Databricks, TimescaleDB, InfluxDB, Spanner?, Aurora?, RDS, Cloud SQL, PlanetScale, Neon?,
Supabase, Firebase, Firestore, Vitess, TiDB, PgBouncer, pgvector, PostGIS, RocksDB, Elasticsearch, OpenSearch, Solr,
Meilisearch, Typesense, Algolia, Pinecone, Qdrant, Weaviate, Milvus, FAISS, Kafka=Apache Kafka, Redpanda, RabbitMQ,
ActiveMQ, NATS, Pulsar?, ZeroMQ, MQTT, SQS=AWS SQS=Amazon SQS, SNS, Kinesis, Pub/Sub=pubsub, EventBridge, Celery,
Sidekiq, Resque, BullMQ, Dramatiq, Temporal?, Airflow, Dagster, Prefect?, dbt, Spark?=Apache Spark, Flink, Hadoop,
Debezium, Fivetran, Airbyte, S3=AWS S3=Amazon S3, GCS=Google Cloud Storage, MinIO, React?=React.js=ReactJS,
React Native, Preact, Vue=Vue.js=VueJS, Angular, AngularJS, Svelte, SvelteKit, SolidJS, Ember?, Next.js=nextjs, Nuxt,
Remix?, Astro, Gatsby, Hugo?, Jekyll, Docusaurus, MkDocs, Sphinx, WordPress, jQuery, htmx, Flutter, Expo?, Electron?,
Tauri, SwiftUI, UIKit, Jetpack Compose, Qt, Unity?, Godot, Redux, MobX, Zustand, Jotai, Pinia, Vuex, RxJS, SWR,
TanStack Query=React Query, React Router, React Hook Form, Formik, Apollo?, Storybook,
Tailwind=Tailwind CSS=tailwindcss, Sass=SCSS, PostCSS, Bootstrap?, MUI=Material UI, Chakra UI, shadcn/ui=shadcn,
styled-components, CSS Modules, D3=d3.js, Chart.js, Three.js, Mapbox, Leaflet?, Lodash, Moment.js=moment?, date-fns,
Day.js=dayjs, Luxon, Axios, Zod, Yup?, Joi, i18next, Express?=Express.js, Fastify, Koa, Hono, NestJS, tRPC, Socket.IO,
Django, Flask, FastAPI, Starlette, aiohttp, HTTPX, Requests?, Pydantic, Uvicorn, Gunicorn, asyncio, Jinja=Jinja2,
Rails?=Ruby on Rails, Sinatra, Laravel, Symfony, Spring?, Spring Boot, Quarkus, Ktor, Phoenix?, Gin?, Axum, Actix,
Tokio, Serde, Prisma, Drizzle, Sequelize, TypeORM, Knex, Kysely, Mongoose, SQLAlchemy, Alembic, Hibernate?, Flyway,
Liquibase, GORM, sqlx, Diesel?, ActiveRecord, Entity Framework, NumPy, pandas, Polars, SciPy, scikit-learn=sklearn,
PyTorch, TensorFlow, JAX, Keras, XGBoost, ONNX, CUDA, MLflow, LangChain, Ollama, OpenAI, Anthropic, Jupyter, npm, pnpm,
Yarn, pip, uv, Poetry?, Pipenv, Conda, Cargo?, Maven, Gradle, Bazel, CMake, Nix, Homebrew, Nx, Turborepo, Lerna,
webpack, Vite, Rollup?, esbuild, Parcel?, Turbopack, Babel, SWC, ESLint, Prettier?, Biome, Ruff, Black?, Flake8, Pylint,
isort, mypy, Pyright, RuboCop, Clippy, golangci-lint, Husky, Dependabot, Renovate?, SonarQube, Snyk, Jest, Vitest,
Mocha, Jasmine?, Cypress, Playwright, Puppeteer, Selenium, pytest, unittest, tox, JUnit, Mockito, RSpec, Testcontainers,
k6, Git, GitHub, GitLab, Bitbucket, Mercurial, Docker, Docker Compose, Podman, Helm?, Kustomize, Argo CD=ArgoCD, Flux?,
Terraform, OpenTofu, Pulumi, CloudFormation, CDK=AWS CDK, Ansible, Chef?, Puppet?, Packer?, Vault?=HashiCorp Vault,
Consul?, Doppler, 1Password, Secrets Manager=AWS Secrets Manager, systemd, nginx, Apache, Caddy, HAProxy, Traefik,
Envoy, Istio, Linkerd, Kong, Varnish?, Cloudflare, CloudFront, Fastly, Akamai, Tailscale, WireGuard, Prometheus,
Grafana, Loki, Jaeger, OpenTelemetry=otel, Datadog, New Relic, Honeycomb, Splunk, Kibana, Logstash, Sentry, Rollbar,
Bugsnag, CloudWatch, PagerDuty, Opsgenie, Winston?, Pino, Log4j, Loguru, Amplitude?, Mixpanel, Segment?, PostHog,
Google Analytics, Metabase, Looker, Tableau, LaunchDarkly, Unleash?, Statsig, Auth0, Okta, Keycloak, Cognito, Clerk?,
Stripe, PayPal, Adyen, Braintree, Paddle?, Plaid, Shopify, Twilio, SendGrid, Mailgun, Mailchimp, Postmark, SES, Resend?,
Salesforce, HubSpot, Zendesk, Intercom, Contentful, Strapi, Jira, Linear?, Confluence, Notion?, Slack?, Figma, GraphQL,
REST?, gRPC, Protobuf=Protocol Buffers, Avro, Thrift?, Parquet, OpenAPI, WebSockets=websocket, WebRTC, SOAP?,
OAuth=OAuth2, OIDC=OpenID Connect, SAML, LDAP, JWT=JWTs, bcrypt, scrypt, Argon2=argon2id, OpenSSL, FFmpeg, ImageMagick
"""


@dataclass(frozen=True, slots=True)
class Technology:
    name: str
    host: bool
    everyday: bool
    """This spelling is also an ordinary word or a given name, so only its place in a sentence can tell."""


def _read(entries: str, *, host: bool) -> dict[str, Technology]:
    table = {}
    for entry in entries.split(","):
        names = entry.strip().split("=")
        for name in names:
            table[fold(name.rstrip("?"))] = Technology(names[0].rstrip("?"), host, name.endswith("?"))
    return table


TECHNOLOGIES = _read(HOSTS, host=True) | _read(OTHERS, host=False)
"""By folded name."""
LONGEST = 3
"""The most words in a technology's name."""


def is_host(name: str) -> bool:
    technology = TECHNOLOGIES.get(fold(name))
    return technology is not None and technology.host
