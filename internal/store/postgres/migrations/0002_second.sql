-- The migration of the same name in package sqlite says what these tables are for.

-- The audit log becomes a chain; see audit.go. The entries that are there get their links later.
CREATE TABLE audit_chain (
    link     bigint PRIMARY KEY,
    entry_id bigint NOT NULL,
    outcome  bytea NOT NULL,
    result   bytea NOT NULL,
    tags     bytea NOT NULL,
    hash     bytea NOT NULL
);
CREATE INDEX audit_links ON audit_chain (entry_id, link);
CREATE TABLE audit_head (
    id         bigint PRIMARY KEY, -- always 1
    base_link  bigint NOT NULL,
    base_entry bigint NOT NULL,
    base_hash  bytea NOT NULL,
    end_link   bigint NOT NULL,
    end_entry  bigint NOT NULL,
    end_hash   bytea NOT NULL,
    signature  bytea NOT NULL
);
INSERT INTO audit_head SELECT 1, 0, 0, '', 0, id, '', '' FROM audit ORDER BY id DESC LIMIT 1;

-- Stage: making the new tables

-- Every commit of format 1 begins by reading these two columns, so a node of an older
-- version that wakes up after the upgrade can commit nothing.
ALTER TABLE counters RENAME COLUMN last_id TO horizon;
ALTER TABLE counters RENAME COLUMN records_serial TO old_records_serial;

CREATE TABLE partitions (
    number         bigint PRIMARY KEY,
    serial         bigint NOT NULL,
    records_serial bigint NOT NULL,
    last_id        bigint NOT NULL,
    made           bigint NOT NULL
) WITH (fillfactor = 10); -- the room lets each new version of a row stay in its page
INSERT INTO partitions SELECT n, serial, 0, 0, 0 FROM generate_series(0, 31) n, counters;
UPDATE partitions SET (records_serial, last_id, made) = (SELECT old_records_serial, horizon, horizon FROM counters) WHERE number = 0;
ALTER TABLE counters DROP COLUMN old_records_serial;
ALTER TABLE records ADD COLUMN partition_number bigint NOT NULL DEFAULT 0;

CREATE SEQUENCE ids;
SELECT setval('ids', horizon + 1, false) FROM counters;

CREATE TABLE pending (
    id            bigint NOT NULL,
    lane          bigint NOT NULL,
    in_line       bigint NOT NULL,
    behind        bigint NOT NULL,
    message_id    bigint NOT NULL,
    version       bigint NOT NULL,
    created       bigint NOT NULL,
    updated       bigint NOT NULL,
    state         bytea NOT NULL,
    queue         bytea NOT NULL,
    line          bytea NOT NULL,
    key           bytea NOT NULL,
    due           bigint NOT NULL DEFAULT 0,
    tries         bigint NOT NULL DEFAULT 0,
    tried         bigint NOT NULL DEFAULT 0,
    attempts      bigint NOT NULL DEFAULT 0,
    resends       bigint NOT NULL DEFAULT 0,
    failing_since bigint NOT NULL DEFAULT 0,
    revision      bigint NOT NULL DEFAULT 0,
    successor     bigint NOT NULL DEFAULT 0,
    replay_of     bigint NOT NULL DEFAULT 0,
    marks         bigint NOT NULL DEFAULT 0,
    long_line     bytea NOT NULL DEFAULT '',
    further_lines bytea NOT NULL DEFAULT '',
    cause_id      bytea NOT NULL DEFAULT '',
    cause         bytea NOT NULL DEFAULT '',
    detail        bytea NOT NULL DEFAULT '',
    location      bytea NOT NULL DEFAULT '',
    config        bytea NOT NULL DEFAULT ''
) WITH (autovacuum_vacuum_scale_factor = 0.01); -- dead rows lie at the front of every queue

CREATE TABLE claims (
    claimed_id bigint PRIMARY KEY,
    token      bigint NOT NULL,
    abandoned  bigint NOT NULL
);

CREATE TABLE further_lines (
    delivery_id bigint NOT NULL,
    line        bytea NOT NULL,
    queue       bytea NOT NULL,
    in_line     bigint NOT NULL,
    PRIMARY KEY (delivery_id, line)
) WITH (autovacuum_vacuum_scale_factor = 0.01);
CREATE INDEX further_members ON further_lines (queue, line, delivery_id) WHERE in_line = 1;

ALTER TABLE queues ADD COLUMN outdated_lines bigint NOT NULL DEFAULT 0;
UPDATE queues SET outdated_lines = 1 WHERE order_by <> '';

CREATE TABLE pieces (
    id     bigint NOT NULL,
    number bigint NOT NULL,
    size   bigint NOT NULL,
    bytes  bytea NOT NULL,
    PRIMARY KEY (id, number)
);
ALTER TABLE pieces ALTER bytes SET STORAGE EXTERNAL;

CREATE TABLE loose_pieces (
    id   bigint PRIMARY KEY,
    node bytea NOT NULL
);

ALTER TABLE messages ADD COLUMN pieces_id bigint NOT NULL DEFAULT 0, ADD COLUMN pieces_size bigint NOT NULL DEFAULT 0;
ALTER TABLE versions ADD COLUMN pieces_id bigint NOT NULL DEFAULT 0, ADD COLUMN pieces_size bigint NOT NULL DEFAULT 0;

ALTER TABLE idempotency_keys ADD COLUMN remaining bigint NOT NULL DEFAULT 0;
DROP INDEX idempotency_keys_by_time;
CREATE INDEX idempotency_keys_by_time ON idempotency_keys (channel, time);

CREATE TABLE state (
    scope    bytea NOT NULL,
    key      bytea NOT NULL,
    long_key bytea NOT NULL,
    expires  bigint NOT NULL,
    value    bytea NOT NULL,
    PRIMARY KEY (scope, key)
);
CREATE INDEX expiring_state ON state (scope, expires) WHERE expires <> 0;

CREATE TABLE timers (
    scope    bytea NOT NULL,
    key      bytea NOT NULL,
    long_key bytea NOT NULL,
    due      bigint NOT NULL,
    PRIMARY KEY (scope, key)
);
CREATE INDEX timers_by_time ON timers (scope, due, key);

CREATE TABLE predecessors (
    delivery_id    bigint NOT NULL,
    predecessor_id bigint NOT NULL,
    PRIMARY KEY (delivery_id, predecessor_id)
);
CREATE INDEX dependents ON predecessors (predecessor_id);

CREATE TABLE annexes (
    delivery_id bigint NOT NULL,
    name        bytea NOT NULL,
    number      bigint NOT NULL,
    document    bytea NOT NULL,
    PRIMARY KEY (delivery_id, name)
);

CREATE TABLE keyring (
    marker             bytea NOT NULL,
    key_ids            bytea NOT NULL,
    has_plain          bigint NOT NULL,
    lookup_secret      bytea NOT NULL,
    fingerprint_secret bytea NOT NULL,
    rotating_table     bytea NOT NULL,
    rotated_to         bytea NOT NULL,
    rotated_rows       bigint NOT NULL,
    rows_to_rotate     bigint NOT NULL
);
-- Without an extension, these are the server's one source of strong random bytes.
INSERT INTO keyring VALUES ('', '', 0, '', uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()), '', '', 0, 0);
ALTER TABLE nodes ADD COLUMN first_key bytea NOT NULL DEFAULT '';

ALTER TABLE stragglers ADD COLUMN channel bytea NOT NULL DEFAULT '', ADD COLUMN bare bigint NOT NULL DEFAULT 0;
UPDATE stragglers SET channel = coalesce((SELECT channel FROM messages WHERE id = message_id), '');
DROP INDEX stragglers_by_time;
CREATE INDEX stragglers_by_channel ON stragglers (channel, bare, since);

CREATE TABLE lineage (
    message_id bigint PRIMARY KEY,
    made_from  bigint NOT NULL
);
CREATE INDEX offspring ON lineage (made_from);

CREATE TABLE repairs (
    delivery_id bigint NOT NULL,
    revision    bigint NOT NULL,
    time        bigint NOT NULL,
    from_lane   bigint NOT NULL,
    to_lane     bigint NOT NULL,
    actor       bytea NOT NULL,
    action      bytea NOT NULL,
    PRIMARY KEY (delivery_id, revision)
);

CREATE TABLE volumes (
    lane      bigint NOT NULL,
    hour      bigint NOT NULL,
    received  bigint NOT NULL,
    delivered bigint NOT NULL,
    failed    bigint NOT NULL,
    filtered  bigint NOT NULL,
    cancelled bigint NOT NULL,
    PRIMARY KEY (lane, hour)
);
ALTER TABLE lanes
    ADD COLUMN hour bigint NOT NULL DEFAULT 0,
    ADD COLUMN hour_received bigint NOT NULL DEFAULT 0,
    ADD COLUMN hour_delivered bigint NOT NULL DEFAULT 0,
    ADD COLUMN hour_failed bigint NOT NULL DEFAULT 0,
    ADD COLUMN hour_filtered bigint NOT NULL DEFAULT 0,
    ADD COLUMN hour_cancelled bigint NOT NULL DEFAULT 0;

-- Stage: counting the volumes

-- The zone is not known here, so these rows are for quarters of an hour, which fit the hours of any zone.
INSERT INTO volumes
SELECT lane, time / 900000000000 * 900, count(*) FILTER (WHERE event = 'received'), count(*) FILTER (WHERE event = 'delivered'),
    count(*) FILTER (WHERE event = 'failed'), count(*) FILTER (WHERE event = 'filtered'), count(*) FILTER (WHERE event = 'cancelled')
FROM (
    SELECT lane, created AS time, 'received' AS event FROM deliveries WHERE id = message_id
    UNION ALL SELECT lane, updated, state FROM deliveries WHERE state <> 'queued'
) events GROUP BY 1, 2;

-- Stage: moving the unfinished deliveries

-- The finished ones stay where they are, so none of them is written again.
INSERT INTO claims SELECT id, claim, abandoned FROM deliveries WHERE claim <> 0 AND (state = 'queued' OR state = 'failed');
INSERT INTO pending SELECT id, lane, in_line, behind, message_id, version, created, updated, state, queue, line, key,
    due, tries, tried, attempts, resends, failing_since, revision, successor, replay_of, marks, long_line, '', cause_id, cause, detail, location
FROM deliveries WHERE state = 'queued' OR state = 'failed' ORDER BY id;
DELETE FROM deliveries WHERE state = 'queued' OR state = 'failed';

DROP INDEX waiting, unfinished, lines, claimed, error_queue;
ALTER TABLE deliveries RENAME TO history;
ALTER INDEX deliveries_pkey RENAME TO history_pkey;
ALTER TABLE history DROP COLUMN queue, DROP COLUMN in_line, DROP COLUMN behind, DROP COLUMN due, DROP COLUMN claim,
    DROP COLUMN abandoned, DROP COLUMN cause_id, ADD COLUMN further_lines bytea NOT NULL DEFAULT '', ADD COLUMN config bytea NOT NULL DEFAULT '',
    RESET (autovacuum_vacuum_scale_factor);

-- Stage: indexing the unfinished deliveries

ALTER TABLE pending ADD PRIMARY KEY (id);
CREATE INDEX waiting ON pending (lane, behind, due, id) WHERE state = 'queued';
CREATE INDEX lines ON pending (queue, line, id) WHERE in_line = 1;
CREATE INDEX error_queue ON pending (id, lane, cause_id, updated) WHERE state = 'failed';
CREATE INDEX further_pending ON pending (message_id) WHERE message_id <> id;
CREATE INDEX pending_replays ON pending (replay_of) WHERE replay_of <> 0;
CREATE INDEX awaiting ON pending (lane, id) WHERE state = 'awaiting' OR state = 'suspended';
