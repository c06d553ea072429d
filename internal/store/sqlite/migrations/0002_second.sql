-- Stage: making the new tables

-- A delivery is a row of pending while it waits or is in the error queue. Then it moves to history.
CREATE TABLE pending (
    id            INTEGER PRIMARY KEY,
    lane          INTEGER NOT NULL,
    state         TEXT NOT NULL,
    in_line       INTEGER NOT NULL,           -- it holds up the later deliveries of its lines
    behind        INTEGER NOT NULL,           -- an earlier delivery holds it up
    queue         TEXT NOT NULL,              -- the lane's, for the index of lines
    line          TEXT NOT NULL,              -- its first line; see indexKey
    message_id    INTEGER NOT NULL,
    version       INTEGER NOT NULL,           -- what it sends; 0 for the message itself
    key           TEXT NOT NULL,
    created       INTEGER NOT NULL,
    updated       INTEGER NOT NULL,
    -- A delivery that goes at its first attempt usually leaves the rest at their defaults.
    due           INTEGER NOT NULL DEFAULT 0, -- 0 until it has been tried
    tries         INTEGER NOT NULL DEFAULT 0,
    tried         INTEGER NOT NULL DEFAULT 0,
    attempts      INTEGER NOT NULL DEFAULT 0,
    resends       INTEGER NOT NULL DEFAULT 0,
    failing_since INTEGER NOT NULL DEFAULT 0,
    revision      INTEGER NOT NULL DEFAULT 0,
    successor     INTEGER NOT NULL DEFAULT 0,
    replay_of     INTEGER NOT NULL DEFAULT 0,
    marks         INTEGER NOT NULL DEFAULT 0, -- see encodeMarks
    long_line     TEXT NOT NULL DEFAULT '',   -- the whole first line, if line holds only its start
    further_lines TEXT NOT NULL DEFAULT '',   -- see encodeList
    cause_id      TEXT NOT NULL DEFAULT '',   -- set while it is failed
    cause         TEXT NOT NULL DEFAULT '',
    detail        TEXT NOT NULL DEFAULT '',
    location      TEXT NOT NULL DEFAULT '',
    config        TEXT NOT NULL DEFAULT ''    -- the digest of the configuration that made it
) STRICT;

DROP INDEX waiting;
DROP INDEX lines;
DROP INDEX error_queue;
DROP INDEX further_deliveries;
DROP INDEX replays;
CREATE INDEX waiting ON pending (lane, behind, due) WHERE state = 'queued';
CREATE INDEX lines ON pending (queue, line) WHERE in_line = 1;
CREATE INDEX error_queue ON pending (id, lane, cause_id, updated) WHERE state = 'failed';
-- A message's first delivery has its id, and needs no index to be found.
CREATE INDEX further_pending ON pending (message_id) WHERE message_id <> id;
CREATE INDEX pending_replays ON pending (replay_of) WHERE replay_of <> 0;

-- Its columns mean what those of pending do.
CREATE TABLE history (
    id            INTEGER PRIMARY KEY,
    lane          INTEGER NOT NULL,
    state         TEXT NOT NULL,
    line          TEXT NOT NULL,
    message_id    INTEGER NOT NULL,
    version       INTEGER NOT NULL,
    key           TEXT NOT NULL,
    created       INTEGER NOT NULL,
    updated       INTEGER NOT NULL,
    tries         INTEGER NOT NULL,
    tried         INTEGER NOT NULL,
    attempts      INTEGER NOT NULL,
    resends       INTEGER NOT NULL,
    failing_since INTEGER NOT NULL,
    revision      INTEGER NOT NULL,
    successor     INTEGER NOT NULL,
    replay_of     INTEGER NOT NULL,
    marks         INTEGER NOT NULL,
    long_line     TEXT NOT NULL,
    further_lines TEXT NOT NULL,
    cause         TEXT NOT NULL,
    detail        TEXT NOT NULL,
    location      TEXT NOT NULL,
    config        TEXT NOT NULL
) STRICT;
CREATE INDEX further_deliveries ON history (message_id) WHERE message_id <> id;
CREATE INDEX replays ON history (replay_of) WHERE replay_of <> 0;

-- The attempts that have begun and are not settled.
CREATE TABLE claims (
    claimed_id INTEGER PRIMARY KEY, -- the delivery's
    token      INTEGER NOT NULL,    -- of the lease under which it began
    abandoned  INTEGER NOT NULL     -- an earlier attempt, under another token, was never settled
) STRICT;

-- A delivery may stand in several lines, as a merge of two patients does. Its
-- first line is in its row. The others are listed there, and indexed here.
CREATE TABLE further_lines (
    delivery_id INTEGER NOT NULL,
    line        TEXT NOT NULL,    -- see indexKey
    queue       TEXT NOT NULL,    -- the delivery's
    in_line     INTEGER NOT NULL, -- the delivery's
    PRIMARY KEY (delivery_id, line)
) STRICT, WITHOUT ROWID;
CREATE INDEX further_members ON further_lines (queue, line) WHERE in_line = 1;

-- Format 1 gave each delivery one line. The engine lines such a queue's backlog
-- up anew before it sends anything, and that clears this column.
ALTER TABLE queues ADD COLUMN outdated_lines INTEGER NOT NULL DEFAULT 0;
UPDATE queues SET outdated_lines = 1 WHERE order_by <> '';

-- See partitionRow. A store that is not shared uses only number 0.
CREATE TABLE partitions (
    number         INTEGER PRIMARY KEY,
    serial         INTEGER NOT NULL,
    records_serial INTEGER NOT NULL,
    last_id        INTEGER NOT NULL,
    made           INTEGER NOT NULL
) STRICT;
WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 31)
INSERT INTO partitions SELECT n, serial, 0, 0, 0 FROM numbers, counters;
UPDATE partitions SET (records_serial, last_id, made) = (SELECT records_serial, last_id, last_id FROM counters) WHERE number = 0;

ALTER TABLE counters RENAME COLUMN last_id TO horizon;
ALTER TABLE counters DROP COLUMN records_serial;
ALTER TABLE records ADD COLUMN partition_number INTEGER NOT NULL DEFAULT 0;

-- A large payload is stored in pieces, ahead of its row, whose own bytes are then empty.
CREATE TABLE pieces (
    id     INTEGER NOT NULL, -- the payload's
    number INTEGER NOT NULL, -- from 0
    size   INTEGER NOT NULL, -- of bytes, before they were sealed
    bytes  BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX pieces_in_order ON pieces (id, number);

-- The payloads in pieces that no row refers to, either not yet or no longer.
CREATE TABLE loose_pieces (
    id   INTEGER PRIMARY KEY,
    node TEXT NOT NULL -- the one that is storing it; empty if it is to be discarded
) STRICT;

ALTER TABLE messages ADD COLUMN pieces_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE messages ADD COLUMN pieces_size INTEGER NOT NULL DEFAULT 0;
ALTER TABLE versions ADD COLUMN pieces_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE versions ADD COLUMN pieces_size INTEGER NOT NULL DEFAULT 0;

-- How many messages of the key's request are not stored, if it was cut short.
ALTER TABLE idempotency_keys ADD COLUMN remaining INTEGER NOT NULL DEFAULT 0;
DROP INDEX idempotency_keys_by_time;
CREATE INDEX idempotency_keys_by_time ON idempotency_keys (channel, time);

CREATE TABLE state (
    scope    TEXT NOT NULL,
    key      TEXT NOT NULL, -- see indexKey
    long_key TEXT NOT NULL, -- the whole key, if the column key holds only its start
    expires  INTEGER NOT NULL,
    value    BLOB NOT NULL,
    PRIMARY KEY (scope, key)
) STRICT;
CREATE INDEX expiring_state ON state (scope, expires) WHERE expires <> 0;

CREATE TABLE timers (
    scope    TEXT NOT NULL,
    key      TEXT NOT NULL,
    long_key TEXT NOT NULL,
    due      INTEGER NOT NULL,
    PRIMARY KEY (scope, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX timers_by_time ON timers (scope, due, key);

-- Which deliveries come after which. A delivery that still waits for a predecessor is a row of
-- pending whose state is awaiting, or suspended while that predecessor is failed.
CREATE TABLE predecessors (
    delivery_id    INTEGER NOT NULL,
    predecessor_id INTEGER NOT NULL,
    PRIMARY KEY (delivery_id, predecessor_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX dependents ON predecessors (predecessor_id);
CREATE INDEX awaiting ON pending (lane) WHERE state = 'awaiting' OR state = 'suspended';

-- What scripts have left with a delivery; see annexes.go.
CREATE TABLE annexes (
    delivery_id INTEGER NOT NULL,
    name        TEXT NOT NULL,
    number      INTEGER NOT NULL, -- orders those of one delivery
    document    BLOB NOT NULL,    -- JSON
    PRIMARY KEY (delivery_id, name)
) STRICT;

-- One row; see keyring.go.
CREATE TABLE keyring (
    marker             BLOB NOT NULL,
    key_ids            BLOB NOT NULL,
    has_plain          INTEGER NOT NULL,
    lookup_secret      BLOB NOT NULL,
    fingerprint_secret BLOB NOT NULL,
    rotating_table     TEXT NOT NULL,
    rotated_to         TEXT NOT NULL, -- see encodeList
    rotated_rows       INTEGER NOT NULL,
    rows_to_rotate     INTEGER NOT NULL
) STRICT;
INSERT INTO keyring VALUES (x'', x'', 0, x'', randomblob(32), '', '', 0, 0);
ALTER TABLE nodes ADD COLUMN first_key TEXT NOT NULL DEFAULT ''; -- its id

-- Each channel has its own retention, and a bare message is one whose payloads have gone ahead of it.
ALTER TABLE stragglers ADD COLUMN channel TEXT NOT NULL DEFAULT '';
ALTER TABLE stragglers ADD COLUMN bare INTEGER NOT NULL DEFAULT 0;
UPDATE stragglers SET channel = coalesce((SELECT channel FROM messages WHERE id = message_id), '');
DROP INDEX stragglers_by_time;
CREATE INDEX stragglers_by_channel ON stragglers (channel, bare, since);

-- The delivery from which a message was made; see lineage.go.
CREATE TABLE lineage (
    message_id INTEGER PRIMARY KEY,
    made_from  INTEGER NOT NULL
) STRICT;
CREATE INDEX offspring ON lineage (made_from);

-- The audit log becomes a chain; see audit.go. The entries that are there get their links later.
CREATE TABLE audit_chain (
    link     INTEGER PRIMARY KEY,
    entry_id INTEGER NOT NULL,
    outcome  TEXT NOT NULL,
    result   TEXT NOT NULL,
    tags     TEXT NOT NULL,
    hash     TEXT NOT NULL
) STRICT;
CREATE INDEX audit_links ON audit_chain (entry_id, link);
CREATE TABLE audit_head (
    id         INTEGER PRIMARY KEY, -- always 1
    base_link  INTEGER NOT NULL,
    base_entry INTEGER NOT NULL,
    base_hash  TEXT NOT NULL,
    end_link   INTEGER NOT NULL,
    end_entry  INTEGER NOT NULL,
    end_hash   TEXT NOT NULL,
    signature  BLOB NOT NULL
) STRICT;
INSERT INTO audit_head SELECT 1, 0, 0, '', 0, id, '', x'' FROM audit ORDER BY id DESC LIMIT 1;

-- Who has changed a delivery, or made it by a replay.
CREATE TABLE repairs (
    delivery_id INTEGER NOT NULL,
    revision    INTEGER NOT NULL, -- the delivery's, after the change
    time        INTEGER NOT NULL,
    actor       TEXT NOT NULL,
    action      TEXT NOT NULL,
    from_lane   INTEGER NOT NULL,
    to_lane     INTEGER NOT NULL,
    PRIMARY KEY (delivery_id, revision)
) STRICT, WITHOUT ROWID;

-- What happened in each lane and hour. A lane's latest hour is in its own row; see volumes.go.
CREATE TABLE volumes (
    lane      INTEGER NOT NULL,
    hour      INTEGER NOT NULL, -- when it began, in seconds since 1970
    received  INTEGER NOT NULL,
    delivered INTEGER NOT NULL,
    failed    INTEGER NOT NULL,
    filtered  INTEGER NOT NULL,
    cancelled INTEGER NOT NULL,
    PRIMARY KEY (lane, hour)
) STRICT, WITHOUT ROWID;
ALTER TABLE lanes ADD COLUMN hour INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN hour_received INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN hour_delivered INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN hour_failed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN hour_filtered INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN hour_cancelled INTEGER NOT NULL DEFAULT 0;

-- Stage: counting the volumes

-- The zone is not known here, so these rows are for quarters of an hour, which fit the hours of any zone.
INSERT INTO volumes SELECT lane, created / 900000000000 * 900, 1, 0, 0, 0, 0 FROM deliveries WHERE id = message_id
ON CONFLICT DO UPDATE SET received = received + 1;
INSERT INTO volumes SELECT lane, updated / 900000000000 * 900, 0, state = 'delivered', state = 'failed', state = 'filtered', state = 'cancelled'
FROM deliveries WHERE state <> 'queued'
ON CONFLICT DO UPDATE SET (delivered, failed, filtered, cancelled) =
    (delivered + excluded.delivered, failed + excluded.failed, filtered + excluded.filtered, cancelled + excluded.cancelled);

-- Stage: moving the unfinished deliveries

INSERT INTO pending SELECT id, lane, state, in_line, behind, queue, line, message_id, version, key, created, updated,
    due, tries, tried, attempts, resends, failing_since, revision, successor, replay_of, marks, long_line, '', cause_id, cause, detail, location, ''
FROM deliveries WHERE state = 'queued' OR state = 'failed' ORDER BY id;
INSERT INTO claims SELECT id, claim, abandoned FROM deliveries WHERE claim <> 0 AND (state = 'queued' OR state = 'failed');

-- Stage: moving the finished deliveries

INSERT INTO history SELECT id, lane, state, line, message_id, version, key, created, updated,
    tries, tried, attempts, resends, failing_since, revision, successor, replay_of, marks, long_line, '', cause, detail, location, ''
FROM deliveries WHERE state <> 'queued' AND state <> 'failed' ORDER BY id;

-- Stage: removing the old table

DROP TABLE deliveries;
