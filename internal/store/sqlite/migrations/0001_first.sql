-- Times are nanoseconds since 1970, and 0 for none. A column named serial says
-- which commit last changed its row.

-- One row. Ids come from here, since row ids start again when rows are removed.
CREATE TABLE counters (
    last_id        INTEGER NOT NULL,
    swept          INTEGER NOT NULL, -- the last message that retention has looked at
    serial         INTEGER NOT NULL,
    queues_serial  INTEGER NOT NULL,
    records_serial INTEGER NOT NULL,
    cluster_serial INTEGER NOT NULL, -- of nodes and leases
    syncs          INTEGER NOT NULL  -- written so that a commit with no steps has something to sync
) STRICT;
INSERT INTO counters VALUES (0, 0, 0, 0, 0, 0, 0);

CREATE TABLE nodes (
    id      TEXT PRIMARY KEY,
    expires INTEGER NOT NULL,
    name    TEXT NOT NULL,
    url     TEXT NOT NULL,
    version TEXT NOT NULL,
    config  TEXT NOT NULL,
    started INTEGER NOT NULL,
    offers  TEXT NOT NULL -- see encodeList
) STRICT;

CREATE TABLE leases (
    name  TEXT PRIMARY KEY,
    node  TEXT NOT NULL,
    token INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Rows that hold a payload are never updated, and the payload is their last column.
CREATE TABLE messages (
    id           INTEGER PRIMARY KEY,
    channel      TEXT NOT NULL,
    received     INTEGER NOT NULL,
    meta         TEXT NOT NULL, -- see appendPair
    terms        TEXT NOT NULL, -- the same; table terms is their index
    format       TEXT NOT NULL,
    content_type TEXT NOT NULL,
    charset      TEXT NOT NULL,
    bytes        BLOB NOT NULL
) STRICT;

-- The payloads that transforms and edits have given to deliveries.
CREATE TABLE versions (
    delivery_id  INTEGER NOT NULL,
    number       INTEGER NOT NULL, -- 1 at acceptance; they rise with gaps
    time         INTEGER NOT NULL,
    reason       TEXT NOT NULL,
    event        BLOB NOT NULL, -- in number 1 only
    format       TEXT NOT NULL,
    content_type TEXT NOT NULL,
    charset      TEXT NOT NULL,
    bytes        BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX versions_by_delivery ON versions (delivery_id, number);

CREATE TABLE terms (
    value      TEXT NOT NULL, -- see indexKey
    name       TEXT NOT NULL,
    message_id INTEGER NOT NULL,
    PRIMARY KEY (value, name, message_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE queues (
    name         TEXT PRIMARY KEY,
    mode         TEXT NOT NULL,
    thread_count INTEGER NOT NULL,
    priority     INTEGER NOT NULL,
    order_by     TEXT NOT NULL,
    status       TEXT NOT NULL,
    since        INTEGER NOT NULL,
    blocker      INTEGER NOT NULL,
    blocker_channel     TEXT NOT NULL,
    blocker_destination TEXT NOT NULL,
    serial              INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- A lane is one destination in one queue. Its counts change with its deliveries.
CREATE TABLE lanes (
    id          INTEGER PRIMARY KEY,
    channel     TEXT NOT NULL,
    destination TEXT NOT NULL,
    queue       TEXT NOT NULL,
    waiting     INTEGER NOT NULL,
    retrying    INTEGER NOT NULL,
    failed      INTEGER NOT NULL,
    blocking    INTEGER NOT NULL,
    delivered   INTEGER NOT NULL,
    cancelled   INTEGER NOT NULL,
    filtered    INTEGER NOT NULL,
    unsent            INTEGER NOT NULL,
    last_unsent       INTEGER NOT NULL,
    last_unsent_cause TEXT NOT NULL,
    tickets_serial    INTEGER NOT NULL, -- when a ticket was last issued or voided
    serial            INTEGER NOT NULL,
    UNIQUE (channel, destination, queue)
) STRICT;

CREATE TABLE deliveries (
    id            INTEGER PRIMARY KEY,
    lane          INTEGER NOT NULL,
    queue         TEXT NOT NULL,    -- the lane's, for the index of lines
    line          TEXT NOT NULL,    -- see indexKey
    long_line     TEXT NOT NULL,    -- the whole, if line is not
    state         TEXT NOT NULL,
    in_line       INTEGER NOT NULL, -- it holds up later deliveries of its line
    behind        INTEGER NOT NULL, -- an earlier one holds it up
    tries         INTEGER NOT NULL,
    tried         INTEGER NOT NULL,
    due           INTEGER NOT NULL, -- 0 until it has been tried
    message_id    INTEGER NOT NULL,
    claim         INTEGER NOT NULL, -- the token of the attempt that is not yet settled, or 0
    abandoned     INTEGER NOT NULL, -- so was an earlier one, under another token
    version       INTEGER NOT NULL, -- what it sends; 0 for the message itself
    key           TEXT NOT NULL,
    created       INTEGER NOT NULL,
    updated       INTEGER NOT NULL,
    revision      INTEGER NOT NULL,
    attempts      INTEGER NOT NULL,
    resends       INTEGER NOT NULL DEFAULT 0,
    failing_since INTEGER NOT NULL DEFAULT 0,
    successor     INTEGER NOT NULL DEFAULT 0,
    replay_of     INTEGER NOT NULL DEFAULT 0,
    marks         INTEGER NOT NULL, -- see encodeMarks
    cause_id      TEXT NOT NULL,    -- while it is failed
    cause         TEXT NOT NULL,
    detail        TEXT NOT NULL,
    location      TEXT NOT NULL
) STRICT;

-- These indexes leave finished deliveries out, so history does not slow the queue.
CREATE INDEX waiting ON deliveries (lane, behind, due) WHERE state = 'queued';
CREATE INDEX unfinished ON deliveries (id) WHERE state = 'queued' OR state = 'failed';
CREATE INDEX lines ON deliveries (queue, line) WHERE in_line = 1;
CREATE INDEX claimed ON deliveries (id) WHERE claim <> 0;
CREATE INDEX error_queue ON deliveries (id, lane, cause_id, updated) WHERE state = 'failed';
-- A message's first delivery has its id, and needs no index to be found.
CREATE INDEX further_deliveries ON deliveries (message_id) WHERE message_id <> id;
CREATE INDEX replays ON deliveries (replay_of) WHERE replay_of <> 0;

CREATE TABLE attempts (
    delivery_id  INTEGER NOT NULL,
    number       INTEGER NOT NULL,
    started      INTEGER NOT NULL,
    duration     INTEGER NOT NULL,
    outcome      TEXT NOT NULL,
    unanswered   INTEGER NOT NULL,
    cause        TEXT NOT NULL,
    detail       TEXT NOT NULL,
    location     TEXT NOT NULL,
    status       TEXT NOT NULL, -- of the reply; empty if none came
    format       TEXT NOT NULL,
    content_type TEXT NOT NULL,
    charset      TEXT NOT NULL,
    bytes        BLOB NOT NULL,
    PRIMARY KEY (delivery_id, number)
) STRICT, WITHOUT ROWID;

-- The messages that retention has passed and kept, and is to look at again.
CREATE TABLE stragglers (
    message_id INTEGER PRIMARY KEY,
    since      INTEGER NOT NULL -- it had not finished before then
) STRICT;
CREATE INDEX stragglers_by_time ON stragglers (since);

-- How many of a lane's tally retention has removed.
CREATE TABLE removed (
    lane       INTEGER NOT NULL,
    state      TEXT NOT NULL,
    deliveries INTEGER NOT NULL,
    PRIMARY KEY (lane, state)
) STRICT, WITHOUT ROWID;

CREATE TABLE idempotency_keys (
    channel    TEXT NOT NULL,
    key        TEXT NOT NULL, -- see indexKey
    time       INTEGER NOT NULL,
    digest     BLOB NOT NULL,
    message_id INTEGER NOT NULL,
    PRIMARY KEY (channel, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX idempotency_keys_by_time ON idempotency_keys (time);

CREATE TABLE marks (
    channel  TEXT NOT NULL,
    key      TEXT NOT NULL, -- see indexKey
    position TEXT NOT NULL,
    PRIMARY KEY (channel, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE records (
    key     TEXT PRIMARY KEY,
    node    TEXT NOT NULL,    -- that wrote it
    version INTEGER NOT NULL, -- among that node's
    serial  INTEGER NOT NULL,
    value   BLOB NOT NULL
) STRICT;

CREATE TABLE notices (
    channel  TEXT NOT NULL,
    number   INTEGER NOT NULL,
    time     INTEGER NOT NULL,
    peer     TEXT NOT NULL,
    cause    TEXT NOT NULL,
    detail   TEXT NOT NULL,
    location TEXT NOT NULL,
    PRIMARY KEY (channel, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
    id      INTEGER PRIMARY KEY,
    time    INTEGER NOT NULL,
    node    TEXT NOT NULL, -- its name
    actor   TEXT NOT NULL,
    role    TEXT NOT NULL,
    action  TEXT NOT NULL,
    subject TEXT NOT NULL
) STRICT;
