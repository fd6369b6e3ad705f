"""Well-known products and conventions, by the job they do."""

from collections.abc import Set

# One thing has one of these at a time, so naming a second contradicts the first.
RIVALS = {
    "JavaScript package manager": "npm yarn pnpm bun",
    "Python package manager": "pip pipenv poetry uv pdm conda hatch",
    "build system": "maven gradle bazel cmake meson sbt buck",
    "bundler": "webpack vite rollup esbuild parcel rspack turbopack",
    "monorepo tool": "lerna nx turborepo",
    "JavaScript test runner": "jest vitest mocha jasmine ava",
    "Python test runner": "pytest unittest",
    "browser test runner": "cypress playwright selenium puppeteer webdriverio",
    "JavaScript linter": "eslint tslint biome oxlint",
    "Python linter": "flake8 pylint ruff",
    "JavaScript formatter": "prettier biome dprint",
    "Python formatter": "black yapf autopep8 ruff",
    "type checker": "mypy pyright",
    "CI system": "jenkins buildkite circleci travis teamcity bamboo drone github-actions gitlab-ci azure-pipelines",
    "code host": "github gitlab bitbucket gitea",
    "issue tracker": "jira linear asana trello youtrack clickup redmine",
    "wiki": "confluence notion",
    "host": "heroku netlify vercel fly.io railway cloudflare-pages github-pages digitalocean hetzner cloud-run fargate",
    "web server": "nginx caddy traefik haproxy envoy",
    "UI framework": "react vue angular svelte preact ember",
    "site generator": "nextjs gatsby remix nuxt astro hugo jekyll docusaurus mkdocs sphinx",
    "state library": "redux zustand mobx jotai recoil vuex pinia",
    "styling": "sass scss tailwind bootstrap styled-components css-modules",
    "JavaScript ORM": "sequelize prisma drizzle typeorm knex",
    "Python ORM": "sqlalchemy peewee sqlmodel",
    "migration tool": "flyway liquibase alembic",
    "validator": "zod yup joi valibot",
    "date library": "moment.js dayjs date-fns luxon",
    "logger": "winston pino bunyan",
    "job queue": "celery sidekiq resque bullmq rq dramatiq",
    "search engine": "elasticsearch opensearch solr algolia meilisearch typesense",
    "mail provider": "sendgrid mailgun postmark ses resend mandrill",
    "identity provider": "auth0 okta cognito keycloak clerk",
    "pager": "pagerduty opsgenie",
    "infrastructure tool": "terraform pulumi cloudformation opentofu cdk",
    "password hash": "bcrypt scrypt argon2 argon2id argon2i pbkdf2",
    "licence": "mit apache-2.0 gpl gplv2 gplv3 gpl-3.0 agpl agpl-3.0 lgpl bsd bsd-3-clause mpl mpl-2.0 isc",
    "naming style": "camelcase snake_case kebab-case pascalcase",
    "indentation": "tabs spaces",
}
# One thing may well have several of these, so a second is only a change when the words say so.
PEERS = {
    "database": "postgres mysql mariadb sqlite mongodb dynamodb cockroachdb cassandra oracle firestore spanner",
    "web framework": "express fastify koa hono nestjs django flask fastapi rails sinatra laravel symfony gin axum",
    "warehouse": "bigquery snowflake redshift clickhouse databricks duckdb",
    "cache": "redis memcached valkey",
    "broker": "kafka rabbitmq sqs nats pulsar kinesis pubsub activemq",
    "cloud": "aws gcp azure",
    "object store": "s3 gcs r2 minio",
    "orchestrator": "kubernetes nomad ecs eks gke swarm",
    "container tool": "docker podman",
    "CDN": "cloudflare cloudfront fastly akamai",
    "language": "python javascript typescript java kotlin golang rust ruby php swift scala elixir c c# c++ dart",
    "runtime": "node deno bun",
    "platform": "linux macos windows ios android ubuntu debian alpine",
    "browser": "chrome firefox safari",
    "payment provider": "stripe adyen braintree paypal paddle mollie",
    "monitoring": "datadog prometheus grafana sentry honeycomb splunk rollbar bugsnag",
    "chat": "slack discord mattermost",
    "protocol": "graphql grpc soap websockets sse",
    "data format": "json yaml toml xml csv protobuf avro parquet xlsx pdf msgpack",
    "editor": "vim neovim emacs vscode intellij",
}

# Questions of design, and words for their usual answers. Two facts with different answers deserve a second look.
APPROACHES = {
    "API style": "rest graphql grpc soap trpc",
    "delivery of updates": "poll websockets websocket webhook sse",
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


def _families() -> dict[str, frozenset[str]]:
    families: dict[str, frozenset[str]] = {}
    for family, names in (RIVALS | PEERS).items():
        for name in names.split():
            families[name] = families.get(name, frozenset()) | {family}
    return families


FAMILIES = _families()
"""The jobs that each product does."""
JOBS = frozenset(RIVALS | PEERS)

# A product of one job can take over from a product of another job in the same field.
FIELDS = (
    {"database", "warehouse", "cache", "search engine", "object store", "broker", "job queue"},
    {"host", "cloud", "orchestrator", "CDN", "container tool", "object store", "code host", "CI system"},
    {"language", "runtime", "web framework", "UI framework", "site generator", "platform"},
    {"protocol", "data format", "broker"},
    {"chat", "monitoring", "pager", "issue tracker", "code host", "wiki"},
)


def do_other_jobs(one: Set[str], other: Set[str]) -> bool:
    """Whether products with these jobs are known, and could not stand in for each other."""
    if not one & JOBS or not other & JOBS or one & other & JOBS:
        return False
    return not any(one & field and other & field for field in FIELDS)
