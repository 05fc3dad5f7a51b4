-- Instants are Unix microseconds. Lists and open JSON are text.
-- An index ends in id where its rows are read in that order: PostgreSQL is told
-- not to sort, and would walk the whole primary key instead.

-- One row: a sealed value that shows whether the encryption key is the right one.
CREATE TABLE instance (
    id        INTEGER PRIMARY KEY,
    key_check {{.Blob}} NOT NULL
);

-- People and teams. A team has a team_name, and its name is its slug. One that
-- is deleted stays for the history that refers to it. listed_as is the address
-- by which OIDC_ALLOW let a person in, and empty for everyone else.
CREATE TABLE owners (
    id         {{.Key}} PRIMARY KEY,
    name       {{.Key}} NOT NULL UNIQUE,
    team_name  TEXT NOT NULL DEFAULT '',
    listed_as  TEXT NOT NULL DEFAULT '',
    invited_by TEXT NOT NULL DEFAULT '',
    disabled   BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL,
    deleted_at BIGINT
) {{.Clustered}};

CREATE TABLE members (
    team_id   {{.Key}} NOT NULL REFERENCES owners,
    person_id {{.Key}} NOT NULL REFERENCES owners,
    role      TEXT NOT NULL,
    joined_at BIGINT NOT NULL,
    PRIMARY KEY (team_id, person_id)
) {{.Clustered}};
CREATE INDEX members_by_person ON members (person_id);

CREATE TABLE invitations (
    id         {{.Key}} PRIMARY KEY,
    team_id    {{.Key}} NOT NULL REFERENCES owners,
    invited_by {{.Key}} NOT NULL REFERENCES owners,
    role       TEXT NOT NULL,
    note       TEXT NOT NULL,
    hash       {{.Blob}} NOT NULL UNIQUE,
    expires_at BIGINT NOT NULL
) {{.Clustered}};
CREATE INDEX invitations_by_team ON invitations (team_id, id);

CREATE TABLE identities (
    id         {{.Key}} PRIMARY KEY,
    person_id  {{.Key}} NOT NULL REFERENCES owners,
    issuer     {{.Key}} NOT NULL,
    subject    {{.Key}} NOT NULL,
    email      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (issuer, subject),
    UNIQUE (person_id, issuer)
) {{.Clustered}};
CREATE INDEX identities_by_person ON identities (person_id, id);

CREATE TABLE sessions (
    id           {{.Key}} PRIMARY KEY,
    person_id    {{.Key}} NOT NULL REFERENCES owners,
    hash         {{.Blob}} NOT NULL UNIQUE,
    browser      TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    last_seen_at BIGINT NOT NULL
) {{.Clustered}};
CREATE INDEX sessions_by_person ON sessions (person_id, id);

CREATE TABLE sign_in_links (
    hash       {{.Blob}} PRIMARY KEY,
    person_id  {{.Key}} NOT NULL REFERENCES owners,
    expires_at BIGINT NOT NULL
) {{.Clustered}};
CREATE INDEX sign_in_links_by_person ON sign_in_links (person_id);

CREATE TABLE api_keys (
    id         {{.Key}} PRIMARY KEY,
    owner_id   {{.Key}} NOT NULL REFERENCES owners ON DELETE CASCADE,
    name       TEXT NOT NULL,
    hash       {{.Blob}} NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
) {{.Clustered}};
CREATE INDEX api_keys_by_owner ON api_keys (owner_id, id);

-- A revoked endpoint stays while its history does. settled_at is set once it
-- can have no more open work. presence and capped_until are as last worked out,
-- which is to be done again at restand_at. override is 'in', 'out' or empty.
CREATE TABLE endpoints (
    id                  {{.Key}} PRIMARY KEY,
    owner_id            {{.Key}} NOT NULL REFERENCES owners,
    slug                {{.Key}} NOT NULL UNIQUE,
    name                TEXT NOT NULL,
    token_hash          {{.Blob}} NOT NULL,
    queues              TEXT NOT NULL,
    verbs               TEXT NOT NULL,
    max_attempts        INTEGER NOT NULL,
    max_claims_per_hour INTEGER NOT NULL,
    paused              BOOLEAN NOT NULL DEFAULT FALSE,
    shift               TEXT NOT NULL DEFAULT '',
    override            TEXT NOT NULL DEFAULT '',
    override_by_owner   BOOLEAN NOT NULL DEFAULT FALSE,
    override_at         BIGINT,
    override_until      BIGINT,
    presence            TEXT NOT NULL DEFAULT 'in',
    capped_until        BIGINT,
    open_since          BIGINT,
    opened_by_agent     BOOLEAN NOT NULL DEFAULT FALSE,
    restand_at          BIGINT,
    created_at          BIGINT NOT NULL,
    expires_at          BIGINT,
    revoked_at          BIGINT,
    settled_at          BIGINT
) {{.Clustered}};
CREATE INDEX endpoints_changing ON endpoints (restand_at) WHERE restand_at IS NOT NULL AND revoked_at IS NULL;
CREATE INDEX endpoints_by_owner ON endpoints (owner_id, id);
CREATE INDEX endpoints_expiring ON endpoints (expires_at) WHERE expires_at IS NOT NULL AND revoked_at IS NULL;
CREATE INDEX endpoints_unsettled ON endpoints (revoked_at) WHERE revoked_at IS NOT NULL AND settled_at IS NULL;

-- A person's consent for an OAuth client. team_id is NULL on their own endpoint,
-- and audience is empty unless the client asked for a slug. generation counts the
-- pairs of tokens issued, so it is 0 while the code is unused; received is the last
-- pair that was used. salt and the previous refresh token give the present pair.
CREATE TABLE oauth_grants (
    id            {{.Key}} PRIMARY KEY,
    endpoint_id   {{.Key}} NOT NULL REFERENCES endpoints ON DELETE CASCADE,
    person_id     {{.Key}} NOT NULL REFERENCES owners,
    team_id       {{.Key}},
    audience      TEXT NOT NULL,
    client_id     TEXT NOT NULL,
    client_name   TEXT NOT NULL,
    redirect_uri  TEXT NOT NULL,
    code_hash     {{.Blob}} NOT NULL UNIQUE,
    challenge     TEXT NOT NULL,
    generation    BIGINT NOT NULL DEFAULT 0,
    received      BIGINT NOT NULL DEFAULT 0,
    family_hash   {{.Blob}} UNIQUE,
    refresh_hash  {{.Blob}},
    previous_hash {{.Blob}},
    salt          {{.Blob}},
    created_at    BIGINT NOT NULL,
    issued_at     BIGINT,
    last_used_at  BIGINT,
    expires_at    BIGINT NOT NULL,
    FOREIGN KEY (team_id, person_id) REFERENCES members ON DELETE CASCADE
) {{.Clustered}};
CREATE INDEX oauth_grants_by_endpoint ON oauth_grants (endpoint_id, id);
CREATE INDEX oauth_grants_by_person ON oauth_grants (person_id, team_id);
CREATE INDEX oauth_grants_expiring ON oauth_grants (expires_at);

-- A grant's last two access tokens.
CREATE TABLE oauth_tokens (
    hash       {{.Blob}} PRIMARY KEY,
    grant_id   {{.Key}} NOT NULL REFERENCES oauth_grants ON DELETE CASCADE,
    generation BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
) {{.Clustered}};
CREATE INDEX oauth_tokens_by_grant ON oauth_tokens (grant_id);

-- secret is a sealed signing secret, the hash of the token in the URL, or NULL
-- until a sender that dictates its secret has done so.
-- version rises with every change, so a cached copy can be checked at commit.
CREATE TABLE webhooks (
    id                {{.Key}} PRIMARY KEY,
    endpoint_id       {{.Key}} NOT NULL REFERENCES endpoints,
    version           INTEGER NOT NULL,
    source            TEXT NOT NULL,
    queue             {{.Key}} NOT NULL,
    trusted_actors    TEXT NOT NULL,
    filter            TEXT NOT NULL,
    rules             TEXT NOT NULL,
    secret            {{.Blob}},
    prev_secret       {{.Blob}},
    prev_secret_until BIGINT,
    created_at        BIGINT NOT NULL,
    rotated_at        BIGINT
) {{.Clustered}};
CREATE INDEX webhooks_by_endpoint ON webhooks (endpoint_id, id);

-- A webhook's targets other than its own endpoint.
CREATE TABLE webhook_targets (
    webhook_id  {{.Key}} NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    endpoint_id {{.Key}} NOT NULL REFERENCES endpoints,
    position    INTEGER NOT NULL,
    PRIMARY KEY (webhook_id, endpoint_id)
) {{.Clustered}};
CREATE INDEX webhook_targets_by_endpoint ON webhook_targets (endpoint_id);

-- The first event that made a todo about a subject, for queues whose rules ask.
-- A row lasts as long as its webhook, because "once" means once ever.
CREATE TABLE subjects (
    webhook_id {{.Key}} NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    queue      {{.Key}} NOT NULL,
    subject    {{.Key}} NOT NULL,
    event_id   {{.Key}} NOT NULL,
    PRIMARY KEY (webhook_id, queue, subject)
) {{.Clustered}};

-- Deliveries that were not stored, counted by cause. sender is the last one's address.
CREATE TABLE refusals (
    webhook_id {{.Key}} NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    cause      {{.Key}} NOT NULL,
    code       TEXT NOT NULL,
    count      BIGINT NOT NULL,
    sender     TEXT NOT NULL,
    first_at   BIGINT NOT NULL,
    last_at    BIGINT NOT NULL,
    PRIMARY KEY (webhook_id, cause)
) {{.Clustered}};

-- Events, todos and attempts have no foreign keys: each would add a lookup and
-- a row lock to every delivery, and history outlives its webhook. Their lists go
-- by time and not by id, so that no planner can prefer a walk along the primary
-- key through everybody's history.

-- origin_id is the webhook, or the endpoint for work that its owner pushed.
-- dedup_key is a hash of it and the delivery id, or NULL if there is no id.
-- An event's content is its body, followed by its payload if that differs (a
-- form's does). content holds the first chunk, and event_chunks the rest.
CREATE TABLE events (
    id             {{.Key}} PRIMARY KEY,
    owner_id       {{.Key}} NOT NULL,
    endpoint_id    {{.Key}} NOT NULL,
    origin_id      {{.Key}} NOT NULL,
    delivery_id    TEXT NOT NULL,
    dedup_key      {{.Blob}},
    queue          {{.Key}} NOT NULL,
    source         TEXT NOT NULL,
    kind           TEXT NOT NULL,
    title          TEXT NOT NULL,
    actor          TEXT NOT NULL,
    subject        TEXT NOT NULL,
    trust          TEXT NOT NULL,
    disposition    TEXT NOT NULL,
    trace          TEXT NOT NULL,
    received_at    BIGINT NOT NULL,
    body_size      INTEGER NOT NULL,
    payload_offset INTEGER NOT NULL,
    payload_size   INTEGER NOT NULL,
    headers        {{.Blob}} NOT NULL,
    content        {{.Blob}} NOT NULL
);
CREATE UNIQUE INDEX events_by_delivery ON events (dedup_key) WHERE dedup_key IS NOT NULL;
CREATE INDEX events_by_endpoint ON events (endpoint_id, disposition, origin_id, queue, received_at);
-- The second condition is always true. It keeps queries that name no owner off this index.
CREATE INDEX events_quarantined ON events (owner_id, received_at) WHERE disposition = 'quarantined' AND owner_id IS NOT NULL;

CREATE TABLE event_chunks (
    event_id {{.Key}} NOT NULL,
    seq      INTEGER NOT NULL,
    content  {{.Blob}} NOT NULL,
    PRIMARY KEY (event_id, seq)
);

{{if .Postgres}}
-- Content is compressed already, and stays in its row if two such rows fit a page.
ALTER TABLE events ALTER content SET STORAGE EXTERNAL, SET (toast_tuple_target = 4080);
ALTER TABLE event_chunks ALTER content SET STORAGE EXTERNAL;
{{end}}

-- attempt counts against the budget; claims counts every claim ever, and is
-- the seq of the latest attempt. max_attempts is 0 while the todo is open and
-- follows its endpoint's. due_at is the end of a lease or of a wait to retry.
-- topic is its webhook and subject, if a later delivery may take its place.
CREATE TABLE todos (
    id           {{.Key}} PRIMARY KEY,
    owner_id     {{.Key}} NOT NULL,
    endpoint_id  {{.Key}} NOT NULL,
    event_id     {{.Key}} NOT NULL,
    queue        {{.Key}} NOT NULL,
    state        {{.Key}} NOT NULL,
    source       TEXT NOT NULL,
    kind         TEXT NOT NULL,
    title        TEXT NOT NULL,
    trust        TEXT NOT NULL,
    work_order   TEXT NOT NULL,
    topic        {{.Key}} NOT NULL,
    payload_size INTEGER NOT NULL,
    created_at   BIGINT NOT NULL,
    ready_at     BIGINT NOT NULL,
    due_at       BIGINT,
    finished_at  BIGINT,
    attempt      INTEGER NOT NULL DEFAULT 0,
    max_attempts INTEGER NOT NULL DEFAULT 0,
    claims       INTEGER NOT NULL DEFAULT 0,
    releases     INTEGER NOT NULL DEFAULT 0,
    lost_lease   BOOLEAN NOT NULL DEFAULT FALSE,
    cause        TEXT NOT NULL DEFAULT ''
) {{.Clustered}};
-- The last two columns let a backlog be summed up from the index alone.
CREATE INDEX todos_by_queue ON todos (endpoint_id, state, queue, created_at, ready_at, trust);
-- The condition is always true. It keeps queries that name no owner off this index.
CREATE INDEX todos_by_owner ON todos (owner_id, state, queue, created_at) WHERE owner_id IS NOT NULL;
CREATE INDEX todos_by_event ON todos (event_id);
CREATE INDEX todos_by_topic ON todos (topic, id) WHERE topic <> '' AND state = 'pending';
CREATE INDEX todos_due ON todos (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX todos_finished ON todos (finished_at) WHERE finished_at IS NOT NULL;

CREATE TABLE attempts (
    todo_id       {{.Key}} NOT NULL,
    seq           INTEGER NOT NULL,
    endpoint_id   {{.Key}} NOT NULL,
    queue         {{.Key}} NOT NULL,
    number        INTEGER NOT NULL,
    claimant      TEXT NOT NULL,
    relay         BOOLEAN NOT NULL,
    token_hash    {{.Blob}} NOT NULL,
    fenced        BOOLEAN NOT NULL,
    lease_seconds INTEGER NOT NULL,
    claimed_at    BIGINT NOT NULL,
    ended_at      BIGINT,
    outcome       TEXT NOT NULL DEFAULT '',
    summary       TEXT NOT NULL DEFAULT '',
    artifact      TEXT NOT NULL DEFAULT '',
    result        {{.Blob}},
    PRIMARY KEY (todo_id, seq)
) {{.Clustered}};
CREATE INDEX attempts_by_queue ON attempts (endpoint_id, queue, claimed_at);
CREATE INDEX attempts_lapsed ON attempts (endpoint_id, ended_at) WHERE outcome = 'lease_expired';

-- Each time that a todo became a dead letter. Rows outlive a retry, and stay
-- until every digest has counted them.
CREATE TABLE deaths (
    owner_id {{.Key}} NOT NULL,
    queue    {{.Key}} NOT NULL,
    at       BIGINT NOT NULL,
    todo_id  {{.Key}} NOT NULL,
    claims   INTEGER NOT NULL,
    retried  BOOLEAN NOT NULL,
    PRIMARY KEY (owner_id, queue, at, todo_id, claims)
) {{.Clustered}};
CREATE INDEX deaths_by_time ON deaths (at);

-- A hook is enabled while disabled_reason is empty. owed_since is set while it
-- is owed a catch-up for work that became ready since then, not to be sent
-- before catch_up_at. owed_reason is set if that is for the endpoint's return.
-- Nothing at all is sent before paused_until.
CREATE TABLE notify_hooks (
    id                   {{.Key}} PRIMARY KEY,
    endpoint_id          {{.Key}} NOT NULL REFERENCES endpoints,
    url                  TEXT NOT NULL,
    sealed_url           {{.Blob}} NOT NULL,
    secret               {{.Blob}} NOT NULL,
    prev_secret          {{.Blob}},
    prev_secret_until    BIGINT,
    queues               TEXT NOT NULL,
    ignore_presence      BOOLEAN NOT NULL,
    remind               BOOLEAN NOT NULL,
    disabled_reason      TEXT NOT NULL DEFAULT '',
    disabled_at          BIGINT,
    consecutive_failures INTEGER NOT NULL DEFAULT 0,
    last_attempt_at      BIGINT,
    last_status          INTEGER NOT NULL DEFAULT 0,
    last_error           TEXT NOT NULL DEFAULT '',
    paused_until         BIGINT,
    owed_since           BIGINT,
    owed_reason          TEXT NOT NULL DEFAULT '',
    catch_up_at          BIGINT,
    reminded_at          BIGINT,
    created_at           BIGINT NOT NULL,
    rotated_at           BIGINT
) {{.Clustered}};
CREATE INDEX notify_hooks_by_endpoint ON notify_hooks (endpoint_id, id);
CREATE INDEX notify_hooks_owed ON notify_hooks (catch_up_at) WHERE owed_since IS NOT NULL;

-- How each delivery to a hook ended. todo_id is empty for one that gave a count,
-- and queues is then those that it spoke for. error is a class, or empty.
CREATE TABLE hook_calls (
    id          {{.Key}} PRIMARY KEY,
    endpoint_id {{.Key}} NOT NULL,
    hook_id     {{.Key}} NOT NULL,
    todo_id     {{.Key}} NOT NULL,
    queues      TEXT NOT NULL,
    reason      TEXT NOT NULL,
    status      INTEGER NOT NULL,
    error       TEXT NOT NULL,
    sent_at     BIGINT NOT NULL
) {{.Clustered}};
CREATE INDEX hook_calls_by_todo ON hook_calls (todo_id, endpoint_id, sent_at);

-- Replicas lock an endpoint's row to ring it. owed is why it is back, until a
-- client is told. covered_at is when a ring last spoke for all its pending work.
-- Until channel_until, its rings are left to a replica that has a channel of it.
CREATE TABLE doorbells (
    endpoint_id   {{.Key}} PRIMARY KEY REFERENCES endpoints ON DELETE CASCADE,
    owed          TEXT NOT NULL,
    covered_at    BIGINT,
    channel_until BIGINT
) {{.Clustered}};

-- todo_id is empty for a ring that gave a count. ready_at is the todo's.
CREATE TABLE rings (
    id          {{.Key}} PRIMARY KEY,
    endpoint_id {{.Key}} NOT NULL,
    todo_id     {{.Key}} NOT NULL,
    ready_at    BIGINT,
    reason      TEXT NOT NULL,
    state       {{.Key}} NOT NULL,
    rung_at     BIGINT NOT NULL,
    settled_at  BIGINT
) {{.Clustered}};
CREATE INDEX rings_by_endpoint ON rings (endpoint_id, state, rung_at);
CREATE INDEX rings_by_todo ON rings (todo_id, endpoint_id, rung_at);
CREATE INDEX rings_unheard ON rings (endpoint_id, settled_at) WHERE state = 'unheard';
CREATE INDEX rings_open ON rings (rung_at) WHERE state = 'rung';

-- secret is sealed, or NULL if the service needs none.
CREATE TABLE connections (
    id          {{.Key}} PRIMARY KEY,
    owner_id    {{.Key}} NOT NULL REFERENCES owners,
    name        {{.Key}} NOT NULL,
    kind        TEXT NOT NULL,
    account_key TEXT NOT NULL,
    secret      {{.Blob}},
    created_at  BIGINT NOT NULL,
    rotated_at  BIGINT,
    UNIQUE (owner_id, name)
) {{.Clustered}};

-- config_key is sealed, and is not in options. Nothing is sent before
-- busy_until: it ends the lease of the call send_id or, if there is none, a rest.
CREATE TABLE sinks (
    id            {{.Key}} PRIMARY KEY,
    owner_id      {{.Key}} NOT NULL REFERENCES owners,
    name          {{.Key}} NOT NULL,
    connection_id {{.Key}} NOT NULL REFERENCES connections,
    options       TEXT NOT NULL,
    config_key    {{.Blob}},
    enabled       BOOLEAN NOT NULL,
    per_hour      INTEGER NOT NULL,
    per_minute    INTEGER NOT NULL,
    send_id       {{.Key}} NOT NULL DEFAULT '',
    busy_until    BIGINT,
    failures      INTEGER NOT NULL DEFAULT 0,
    last_error    TEXT NOT NULL DEFAULT '',
    last_sent_at  BIGINT,
    created_at    BIGINT NOT NULL,
    UNIQUE (owner_id, name)
) {{.Clustered}};
CREATE INDEX sinks_by_owner ON sinks (owner_id, id);
CREATE INDEX sinks_by_connection ON sinks (connection_id);

-- A severity is 0 for low, 1 for normal and 2 for high.
CREATE TABLE subscriptions (
    id              {{.Key}} PRIMARY KEY,
    sink_id         {{.Key}} NOT NULL REFERENCES sinks ON DELETE CASCADE,
    event_types     TEXT NOT NULL,
    queues          TEXT NOT NULL,
    endpoint_ids    TEXT NOT NULL,
    webhook_ids     TEXT NOT NULL,
    min_severity    INTEGER NOT NULL,
    include_excerpt BOOLEAN NOT NULL
) {{.Clustered}};
CREATE INDEX subscriptions_by_sink ON subscriptions (sink_id, id);

-- The outbox. It has no foreign key, so that deleting a sink can never fail the
-- transaction that raises an event. fold_key equals dedup_key while like events
-- still fold into the row. due_at is set while it is pending, and failing_since is
-- when its day of retries began. send_id is the last call that carried it.
-- about_id is the todo or the event that its first event was about, if any.
CREATE TABLE notifications (
    id            {{.Key}} PRIMARY KEY,
    sink_id       {{.Key}} NOT NULL,
    type          {{.Key}} NOT NULL,
    severity      INTEGER NOT NULL,
    dedup_key     {{.Key}} NOT NULL,
    fold_key      {{.Key}},
    count         INTEGER NOT NULL DEFAULT 1,
    subject       TEXT NOT NULL,
    about_id      {{.Key}} NOT NULL DEFAULT '',
    excerpt       BOOLEAN NOT NULL,
    state         {{.Key}} NOT NULL DEFAULT 'pending',
    held          BOOLEAN NOT NULL DEFAULT FALSE,
    attempts      INTEGER NOT NULL DEFAULT 0,
    unconfirmed   INTEGER NOT NULL DEFAULT 0,
    send_id       {{.Key}} NOT NULL DEFAULT '',
    last_error    TEXT NOT NULL DEFAULT '',
    created_at    BIGINT NOT NULL,
    last_event_at BIGINT NOT NULL,
    failing_since BIGINT,
    due_at        BIGINT,
    finished_at   BIGINT
);
CREATE UNIQUE INDEX notifications_folding ON notifications (sink_id, fold_key) WHERE fold_key IS NOT NULL;
CREATE INDEX notifications_by_state ON notifications (sink_id, state, created_at);
CREATE INDEX notifications_by_key ON notifications (dedup_key, sink_id);
CREATE INDEX notifications_about ON notifications (about_id) WHERE about_id <> '';
CREATE INDEX notifications_due ON notifications (sink_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX notifications_due_by_key ON notifications (sink_id, dedup_key) WHERE due_at IS NOT NULL;
CREATE INDEX notifications_missed ON notifications (sink_id, state, finished_at) WHERE state = 'undeliverable' OR state = 'partial';
CREATE INDEX notifications_finished ON notifications (finished_at) WHERE finished_at IS NOT NULL;

-- The last hour's calls, from which budgets are worked out. ledger is a sink's
-- id, or "test " and the id of what was tested.
CREATE TABLE sends (
    id     {{.Key}} PRIMARY KEY,
    ledger {{.Key}} NOT NULL,
    at     BIGINT NOT NULL
) {{.Clustered}};
CREATE INDEX sends_by_ledger ON sends (ledger, at);

-- sinks and cairn hold names, which never change. Lengths of time are JSON, in
-- nanoseconds. marks says what has been reported. busy_until ends a builder's lease.
CREATE TABLE digests (
    id              {{.Key}} PRIMARY KEY,
    owner_id        {{.Key}} NOT NULL REFERENCES owners,
    name            {{.Key}} NOT NULL,
    schedule        TEXT NOT NULL,
    queues          TEXT NOT NULL,
    sinks           TEXT NOT NULL,
    cairn           TEXT NOT NULL,
    cairn_ttl       TEXT NOT NULL,
    age_threshold   TEXT NOT NULL,
    skip_when_quiet BOOLEAN NOT NULL,
    marks           TEXT NOT NULL,
    last_run        TEXT NOT NULL DEFAULT 'null',
    next_at         BIGINT NOT NULL,
    busy_until      BIGINT,
    created_at      BIGINT NOT NULL,
    UNIQUE (owner_id, name)
) {{.Clustered}};
CREATE INDEX digests_due ON digests (next_at);

-- Running servers. A row whose beat stops rising belongs to one that died.
CREATE TABLE replicas (
    id   {{.Key}} PRIMARY KEY,
    beat BIGINT NOT NULL
) {{.Clustered}};
