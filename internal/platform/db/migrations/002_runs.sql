-- A chunk's checksum is 0 if it was stored in format 1, which had none.
ALTER TABLE events ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;
ALTER TABLE event_chunks ADD COLUMN checksum BIGINT NOT NULL DEFAULT 0;

-- The API key that a session or a link goes back to, if any. Neither outlasts it.
ALTER TABLE sessions ADD COLUMN key_id {{.Key}} NOT NULL DEFAULT '';
ALTER TABLE sign_in_links ADD COLUMN key_id {{.Key}} NOT NULL DEFAULT '';

-- Endpoints from format 1 keep working as they did, with no cap for one subject.
ALTER TABLE endpoints ADD COLUMN max_subject_claims_per_hour INTEGER NOT NULL DEFAULT 0;

-- todos is made anew. Its rows have grown too large to be clustered: SQLite would keep whole
-- rows in the tree's inner pages, which makes the tree twice as deep and each split dear.
ALTER TABLE todos RENAME TO old_todos;
{{if .Postgres}}
ALTER INDEX todos_pkey RENAME TO old_todos_pkey;
{{end}}
DROP INDEX todos_by_owner;
DROP INDEX todos_by_queue;
DROP INDEX todos_by_event;
DROP INDEX todos_by_topic;
DROP INDEX todos_due;
DROP INDEX todos_finished;

-- attempt counts against the budget, and claims counts every claim, so it is the seq of the
-- latest attempt. max_attempts is 0 while the todo is open and follows its endpoint's. due_at
-- is the end of a lease or of a wait. topic is its webhook and subject, if a later delivery
-- may take its place.
--
-- line names the todos that take turns: their subject, their endpoint and, if the
-- subject is private, their webhook, each on a line of its own. It is empty with no
-- subject. place is 0 outside any line, 1 at its front, 2 behind that, and 3 beside it.
-- A priority is 0 for high, 1 for normal and 2 for low. queued_at orders a line.
-- happened_at is the sender's own time for the event. said marks a comment, a review
-- or a message. postponed_for is in microseconds. replaced_since is when the first of
-- the todos became pending whose place this one took before any was claimed.
--
-- sent_by is its event's delivery id and actor, on a line each, so that a search need not read
-- events, which are large. cost is the sum of its attempts' that are known, and query is its event's.
CREATE TABLE todos (
    id             {{.Key}} NOT NULL PRIMARY KEY,
    owner_id       {{.Key}} NOT NULL,
    endpoint_id    {{.Key}} NOT NULL,
    queue          {{.Key}} NOT NULL,
    state          {{.Key}} NOT NULL,
    cause          TEXT NOT NULL DEFAULT '',
    sent_by        TEXT NOT NULL DEFAULT '',
    subject        TEXT NOT NULL DEFAULT '',
    title          TEXT NOT NULL,
    event_id       {{.Key}} NOT NULL,
    source         TEXT NOT NULL,
    kind           TEXT NOT NULL,
    trust          TEXT NOT NULL,
    url            TEXT NOT NULL DEFAULT '',
    line           {{.Key}} NOT NULL DEFAULT '',
    topic          {{.Key}} NOT NULL,
    created_at     BIGINT NOT NULL,
    ready_at       BIGINT NOT NULL,
    queued_at      BIGINT,
    due_at         BIGINT,
    finished_at    BIGINT,
    happened_at    BIGINT,
    replaced_since BIGINT,
    postponed_for  BIGINT NOT NULL DEFAULT 0,
    cost           BIGINT NOT NULL DEFAULT -1,
    input_tokens   BIGINT NOT NULL DEFAULT 0,
    output_tokens  BIGINT NOT NULL DEFAULT 0,
    payload_size   INTEGER NOT NULL,
    place          INTEGER NOT NULL DEFAULT 0,
    priority       INTEGER NOT NULL DEFAULT 1,
    attempt        INTEGER NOT NULL DEFAULT 0,
    max_attempts   INTEGER NOT NULL DEFAULT 0,
    claims         INTEGER NOT NULL DEFAULT 0,
    releases       INTEGER NOT NULL DEFAULT 0,
    parallel       BOOLEAN NOT NULL DEFAULT FALSE,
    said           BOOLEAN NOT NULL DEFAULT FALSE,
    announced      BOOLEAN NOT NULL DEFAULT TRUE,
    work_order     TEXT NOT NULL,
    query          {{.Blob}}
);

-- Finished todos get their subjects too, since a retry must take its turn. Format 1 did not
-- record which todos are comments, so none keeps the topic by which it could be superseded.
-- lost_lease goes: every claim after a todo's first needs its token, so claims says as much.
INSERT INTO todos (id, owner_id, endpoint_id, queue, state, cause, title, event_id, source, kind, trust, work_order, payload_size,
    created_at, ready_at, queued_at, due_at, finished_at, attempt, max_attempts, claims, releases, topic, sent_by, subject, line, place)
SELECT t.id, t.owner_id, t.endpoint_id, t.queue, t.state, t.cause, t.title, t.event_id, t.source, t.kind, t.trust, t.work_order, t.payload_size,
    t.created_at, t.ready_at, t.created_at, t.due_at, t.finished_at, t.attempt, t.max_attempts, t.claims, t.releases,
    '', COALESCE(e.delivery_id || '{{"\n"}}' || e.actor, ''), COALESCE(e.subject, ''),
    CASE WHEN COALESCE(e.subject, '') = '' THEN ''
        WHEN e.source IN ('generic', 'standard') THEN e.subject || '{{"\n"}}' || t.endpoint_id || '{{"\n"}}' || e.origin_id
        ELSE e.subject || '{{"\n"}}' || t.endpoint_id END,
    CASE WHEN COALESCE(e.subject, '') = '' THEN 0 WHEN t.state = 'pending' THEN 2 WHEN t.state IN ('claimed', 'retrying') THEN 1 ELSE 0 END
FROM old_todos t LEFT JOIN events e ON e.id = t.event_id;
DROP TABLE old_todos;

-- A subject's todo is in the first while it is open, which keeps that small, and then
-- in the second. There, those that were superseded before they ran lie apart.
CREATE INDEX todos_by_line ON todos (line, place, queue, priority, queued_at, id) WHERE place > 0;
CREATE INDEX todos_history ON todos (line, (CASE WHEN claims = 0 AND cause = 'superseded' THEN 0 ELSE 1 END), finished_at, id)
    WHERE line <> '' AND finished_at IS NOT NULL;

-- The first of each queue in a line goes to the front, and only it may stay pending.
UPDATE todos SET place = 1 WHERE id IN (
    SELECT MIN(id) FROM todos WHERE place > 0 GROUP BY line, queue HAVING COUNT(*) FILTER (WHERE state = 'claimed') = 0);
UPDATE todos SET state = 'waiting', cause = 'subject' WHERE line <> '' AND state = 'pending' AND (place = 2
    OR EXISTS (SELECT 1 FROM todos front WHERE front.line = todos.line AND front.place > 0 AND front.place = 1 AND front.state = 'claimed'));

-- The last two columns let a backlog be summed up from the index alone.
CREATE INDEX todos_by_queue ON todos (endpoint_id, state, queue, priority, created_at, ready_at, trust);
-- The last column lets an owner's queues be summed up from the index alone.
-- The condition is always true. It keeps queries that name no owner off this index.
CREATE INDEX todos_by_owner ON todos (owner_id, state, queue, created_at, ready_at) WHERE owner_id IS NOT NULL;
CREATE INDEX todos_by_topic ON todos (topic) WHERE topic <> '' AND finished_at IS NULL AND (NOT said OR cause = 'debounce');
-- state is always the same here. Without it SQLite prefers todos_by_queue, and reads every pending todo.
CREATE INDEX todos_replacing ON todos (endpoint_id, state, queue, replaced_since) WHERE replaced_since IS NOT NULL AND state = 'pending' AND claims = 0;
CREATE INDEX todos_postponed ON todos (endpoint_id, queue) WHERE cause = 'postponed';
CREATE INDEX todos_by_event ON todos (event_id);
CREATE INDEX todos_due ON todos (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX todos_finished ON todos (finished_at) WHERE finished_at IS NOT NULL;

-- line is set on the claims that count against their subject's cap.
ALTER TABLE attempts ADD COLUMN line {{.Key}} NOT NULL DEFAULT '';
CREATE INDEX attempts_by_line ON attempts (line, claimed_at) WHERE line <> '';

-- What keeps a line waiting besides its todos. run names a canceled attempt whose
-- worker may still be going, and since is then the time of the cancel. run is empty for the cap, which
-- the subject has been at from since, and is at until until. The row is looked at again at ends_at.
CREATE TABLE line_blocks (
    line        {{.Key}} NOT NULL,
    run         {{.Key}} NOT NULL,
    owner_id    {{.Key}} NOT NULL,
    endpoint_id {{.Key}} NOT NULL,
    subject     TEXT NOT NULL,
    cap         INTEGER NOT NULL,
    since       BIGINT,
    until       BIGINT,
    ends_at     BIGINT NOT NULL,
    PRIMARY KEY (line, run)
) {{.Clustered}};
CREATE INDEX line_blocks_ending ON line_blocks (ends_at);
CREATE INDEX line_blocks_by_owner ON line_blocks (owner_id);

-- The sender's time of the newest delivery about a subject. name is the topic and, on
-- a line of its own, the queue for latest or nothing for cancel.
CREATE TABLE newest (
    name        {{.Key}} PRIMARY KEY,
    happened_at BIGINT NOT NULL,
    seen_at     BIGINT NOT NULL
) {{.Clustered}};

-- The event that made a message's todos, for a sender that tells of one message several
-- times. name is a hash of the webhook, the message and where the todos went.
CREATE TABLE messages (
    name     {{.Key}} PRIMARY KEY,
    event_id {{.Key}} NOT NULL
) {{.Clustered}};
CREATE INDEX messages_by_event ON messages (event_id);

-- What adds a todo at set times. payload is JSON, or empty. last_todo may have been pruned.
CREATE TABLE schedules (
    id          {{.Key}} PRIMARY KEY,
    endpoint_id {{.Key}} NOT NULL REFERENCES endpoints,
    name        {{.Key}} NOT NULL,
    schedule    TEXT NOT NULL,
    title       TEXT NOT NULL,
    queue       {{.Key}} NOT NULL,
    payload     TEXT NOT NULL,
    priority    TEXT NOT NULL,
    next_at     BIGINT NOT NULL,
    last_at     BIGINT,
    last_todo   TEXT NOT NULL DEFAULT '',
    created_at  BIGINT NOT NULL,
    UNIQUE (endpoint_id, name)
) {{.Clustered}};
CREATE INDEX schedules_due ON schedules (next_at);

-- Money is in millionths of a dollar. A cost is -1 until one is reported.
ALTER TABLE attempts ADD COLUMN cost BIGINT NOT NULL DEFAULT -1;
ALTER TABLE attempts ADD COLUMN input_tokens BIGINT NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD COLUMN output_tokens BIGINT NOT NULL DEFAULT 0;

-- budgeted is set on the claims that a budget counts, so that no others are in the index.
ALTER TABLE attempts ADD COLUMN budgeted BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX attempts_unpriced ON attempts (endpoint_id, claimed_at) WHERE budgeted AND cost < 0;

-- over_budget is set while the budget is a cause of capped_until. spent_until is when
-- the budget would have room if the running attempts of unknown cost were free.
ALTER TABLE endpoints ADD COLUMN max_cost_per_day BIGINT NOT NULL DEFAULT 0;
ALTER TABLE endpoints ADD COLUMN over_budget BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE endpoints ADD COLUMN spent_until BIGINT;

-- What an endpoint's runs were reported to have cost in one minute, the last of it at
-- last_at. dearest is the highest total of any of those runs. unknown counts the runs
-- from that minute which had no cost when they were pruned.
CREATE TABLE costs (
    endpoint_id {{.Key}} NOT NULL,
    minute      BIGINT NOT NULL,
    last_at     BIGINT NOT NULL,
    cost        BIGINT NOT NULL,
    dearest     BIGINT NOT NULL,
    unknown     BIGINT NOT NULL,
    PRIMARY KEY (endpoint_id, minute)
) {{.Clustered}};
CREATE INDEX costs_by_time ON costs (minute);

-- What a todo's agents did at its forge. base and head are the commits of its diff. turns counts
-- the calls that set out to write its reply, the first at tried_at; one is at it until turn_until.
-- comment_id and author_id are the forge's own numbers.
CREATE TABLE reviews (
    todo_id    {{.Key}} PRIMARY KEY REFERENCES todos ON DELETE CASCADE,
    base       TEXT NOT NULL DEFAULT '',
    head       TEXT NOT NULL DEFAULT '',
    read_at    BIGINT,
    turns      INTEGER NOT NULL DEFAULT 0,
    turn_until BIGINT,
    tried_at   BIGINT,
    comment_id BIGINT NOT NULL DEFAULT 0,
    author_id  BIGINT NOT NULL DEFAULT 0,
    url        TEXT NOT NULL DEFAULT '',
    posted_at  BIGINT,
    edited_at  BIGINT
) {{.Clustered}};

-- Its one row holds the sealed key by which replies are known when they come back as deliveries.
CREATE TABLE reply_key (
    id     {{.Key}} PRIMARY KEY,
    secret {{.Blob}} NOT NULL
) {{.Clustered}};

-- An attempt's output. size counts all of it, kept what is stored, and head how much of that is from its start.
CREATE TABLE logs (
    todo_id    {{.Key}} NOT NULL,
    seq        INTEGER NOT NULL,
    size       BIGINT NOT NULL,
    kept       BIGINT NOT NULL DEFAULT 0,
    head       BIGINT NOT NULL,
    closed     BOOLEAN NOT NULL,
    written_at BIGINT NOT NULL,
    PRIMARY KEY (todo_id, seq)
) {{.Clustered}};

-- What is kept of it. start is an offset in the whole output.
CREATE TABLE log_blocks (
    todo_id {{.Key}} NOT NULL,
    seq     INTEGER NOT NULL,
    start   BIGINT NOT NULL,
    content {{.Blob}} NOT NULL,
    PRIMARY KEY (todo_id, seq, start)
);

{{if .Postgres}}
-- A block is written again with each part that is added to it, which compression would make dear.
ALTER TABLE log_blocks ALTER content SET STORAGE EXTERNAL;
{{end}}

-- payer_id is the person whose storage limit an owner counts against: a person's own
-- id, and one of a team's owners. A team that was deleted in format 1 has its own.
ALTER TABLE owners ADD COLUMN payer_id {{.Key}} NOT NULL DEFAULT '';
UPDATE owners SET payer_id = COALESCE(
    (SELECT person_id FROM members WHERE team_id = owners.id AND role = 'owner' ORDER BY joined_at, person_id LIMIT 1), id);
CREATE INDEX owners_by_payer ON owners (payer_id);

-- An owner stores added - freed + corrected bytes. The first two only rise, and a recount
-- sets the third. warned is the percentage of the limit that a person was last alerted to.
CREATE TABLE stored_bytes (
    owner_id  {{.Key}} PRIMARY KEY,
    added     BIGINT NOT NULL,
    freed     BIGINT NOT NULL,
    corrected BIGINT NOT NULL DEFAULT 0,
    warned    BIGINT NOT NULL DEFAULT 0
) {{.Clustered}};

-- The connection and the repository of a webhook that was made at a forge, as JSON.
ALTER TABLE webhooks ADD COLUMN forge TEXT NOT NULL DEFAULT '{}';
-- Its signature, extract, reply_status and expect_every, as JSON.
ALTER TABLE webhooks ADD COLUMN options TEXT NOT NULL DEFAULT '{}';

-- A generic delivery's query string as a JSON object, if it has one.
ALTER TABLE events ADD COLUMN query {{.Blob}};

-- A webhook's hook at a forge. The row outlives the webhook until the hook is gone too.
-- hook_id is 0 until the forge has confirmed it. sync_at is set while the two may
-- differ, and changes counts the reasons. sync_until and recover_until end a
-- replica's lease, and the latter also a rate limit. Deliveries have been read up
-- to read_to, and those before ours_since are another's; both are by the forge's clock.
CREATE TABLE forge_hooks (
    webhook_id    {{.Key}} PRIMARY KEY,
    owner_id      {{.Key}} NOT NULL,
    endpoint_id   {{.Key}} NOT NULL,
    connection_id {{.Key}} NOT NULL REFERENCES connections ON DELETE CASCADE,
    repo          TEXT NOT NULL,
    hook_id       BIGINT NOT NULL DEFAULT 0,
    changes       INTEGER NOT NULL DEFAULT 0,
    sync_at       BIGINT,
    sync_until    BIGINT,
    sync_failures INTEGER NOT NULL DEFAULT 0,
    sync_error    TEXT NOT NULL DEFAULT '',
    recover_at    BIGINT,
    recover_until BIGINT,
    recover_error TEXT NOT NULL DEFAULT '',
    looked_at     BIGINT,
    read_to       BIGINT,
    ours_since    BIGINT
) {{.Clustered}};
CREATE INDEX forge_hooks_by_owner ON forge_hooks (owner_id, webhook_id);
CREATE INDEX forge_hooks_by_endpoint ON forge_hooks (endpoint_id);
CREATE INDEX forge_hooks_by_connection ON forge_hooks (connection_id);
CREATE INDEX forge_hooks_to_sync ON forge_hooks (sync_at) WHERE sync_at IS NOT NULL;
CREATE INDEX forge_hooks_to_recover ON forge_hooks (recover_at) WHERE recover_at IS NOT NULL;

-- A delivery that GitHub lists as failed. state is open, recovered, given_up, or
-- arrived if it came without being asked for. changed_at is that of the last ask or state.
CREATE TABLE forge_failures (
    webhook_id  {{.Key}} NOT NULL REFERENCES forge_hooks ON DELETE CASCADE,
    guid        {{.Key}} NOT NULL,
    delivery_id BIGINT NOT NULL,
    failed_at   BIGINT NOT NULL,
    state       TEXT NOT NULL,
    asks        INTEGER NOT NULL,
    changed_at  BIGINT NOT NULL,
    PRIMARY KEY (webhook_id, guid)
) {{.Clustered}};

-- Deliveries in quarantine that were stored before their rules had run.
CREATE TABLE unjudged (
    event_id {{.Key}} PRIMARY KEY,
    owner_id {{.Key}} NOT NULL
) {{.Clustered}};
CREATE INDEX unjudged_by_owner ON unjudged (owner_id, event_id);

-- Some replica could commit all the time from since to until. An outage is a time that no row covers.
-- The row's own replica took deliveries from taking_since on, which is NULL if its disk was full.
CREATE TABLE uptime (
    id           {{.Key}} PRIMARY KEY,
    since        BIGINT NOT NULL,
    taking_since BIGINT,
    until        BIGINT NOT NULL
) {{.Clustered}};
CREATE INDEX uptime_by_end ON uptime (until);

-- The end of the last downtime that an owner's sinks were alerted to.
CREATE TABLE downtime_told (
    owner_id {{.Key}} PRIMARY KEY,
    until    BIGINT NOT NULL
) {{.Clustered}};

-- A webhook that should have a delivery every so many microseconds, and has had none since since.
-- It is looked at again at due_at, which is NULL once it has been called silent.
CREATE TABLE expectations (
    webhook_id {{.Key}} PRIMARY KEY REFERENCES webhooks ON DELETE CASCADE,
    every      BIGINT NOT NULL,
    since      BIGINT NOT NULL,
    due_at     BIGINT
) {{.Clustered}};
CREATE INDEX expectations_due ON expectations (due_at);

-- failing is set from when the owner's other sinks are alerted to it until it has sent all that it missed.
ALTER TABLE sinks ADD COLUMN failing BOOLEAN NOT NULL DEFAULT FALSE;

-- An owner's live endpoints have different names. Where format 1 had twins, the first
-- keeps the name, and each later one is named by its slug.
UPDATE endpoints SET name = slug WHERE id IN (
    SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY owner_id, lower(name) ORDER BY id) AS n FROM endpoints WHERE revoked_at IS NULL) AS live
    WHERE n > 1);

-- Webhooks and hooks get the names that they would get today: github, github-2, hook.
ALTER TABLE webhooks ADD COLUMN name {{.Key}} NOT NULL DEFAULT '';
UPDATE webhooks SET name = source || CASE WHEN ranked.n > 1 THEN '-' || ranked.n ELSE '' END
FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY endpoint_id, source ORDER BY id) AS n FROM webhooks) AS ranked WHERE ranked.id = webhooks.id;
ALTER TABLE notify_hooks ADD COLUMN name {{.Key}} NOT NULL DEFAULT '';
UPDATE notify_hooks SET name = 'hook' || CASE WHEN ranked.n > 1 THEN '-' || ranked.n ELSE '' END
FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY endpoint_id ORDER BY id) AS n FROM notify_hooks) AS ranked WHERE ranked.id = notify_hooks.id;
CREATE UNIQUE INDEX webhooks_by_name ON webhooks (name, endpoint_id);
CREATE UNIQUE INDEX notify_hooks_by_name ON notify_hooks (name, endpoint_id);

-- quiet_except is a severity's name, or empty. A notification is quiet from when
-- quiet hours hold it until its next try has ended.
ALTER TABLE sinks ADD COLUMN quiet_hours TEXT NOT NULL DEFAULT '';
ALTER TABLE sinks ADD COLUMN quiet_except TEXT NOT NULL DEFAULT '';
ALTER TABLE notifications ADD COLUMN quiet BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX notifications_quiet ON notifications (quiet) WHERE quiet;

-- A hook with an event is an MCP Events subscription, whose id is its name. Its row is the record that
-- its URL was verified. grant_id is empty if the endpoint's own token made it, and may outlive its grant.
ALTER TABLE notify_hooks ADD COLUMN event TEXT NOT NULL DEFAULT '';
ALTER TABLE notify_hooks ADD COLUMN grant_id {{.Key}} NOT NULL DEFAULT '';
ALTER TABLE notify_hooks ADD COLUMN refresh_before BIGINT;
CREATE INDEX notify_hooks_subscribed ON notify_hooks (refresh_before) WHERE refresh_before IS NOT NULL;

-- A sealed user:password, for a server behind Basic Auth.
ALTER TABLE connections ADD COLUMN login {{.Blob}};

-- Things for which a set-up file minted a secret that nobody has confirmed. thing is a kind
-- and a name. mark tells that secret from a later one, and is empty while it is being made.
CREATE TABLE unseen_secrets (
    owner_id {{.Key}} NOT NULL,
    thing    {{.Key}} NOT NULL,
    mark     TEXT NOT NULL,
    receipt  TEXT NOT NULL,
    PRIMARY KEY (owner_id, thing)
) {{.Clustered}};

-- An owner's deliveries, whatever the number of their endpoints. The condition leaves out pushed work.
CREATE INDEX events_by_owner ON events (owner_id, disposition, received_at) WHERE origin_id <> endpoint_id;

-- The last that one run of a replica saw of an endpoint's workers, or of its doorbell's clients.
-- listening holds only while seen_at is recent. polls is set if the last seen of a worker was no wait.
CREATE TABLE listeners (
    endpoint_id {{.Key}} NOT NULL REFERENCES endpoints ON DELETE CASCADE,
    kind        {{.Key}} NOT NULL,
    replica     {{.Key}} NOT NULL,
    listening   BOOLEAN NOT NULL,
    polls       BOOLEAN NOT NULL,
    seen_at     BIGINT NOT NULL,
    PRIMARY KEY (endpoint_id, kind, replica)
) {{.Clustered}};

-- A subject's other deliveries are found through its todos.
CREATE INDEX events_by_subject ON events (subject, owner_id, received_at) WHERE subject <> '' AND disposition <> 'queued';
