-- These are the tables of package sqlite, which says what their columns mean.
-- Text is bytea, since a sender's may hold any bytes, and must not depend on the
-- database's encoding or collation.

CREATE TABLE counters (
    last_id        bigint NOT NULL,
    swept          bigint NOT NULL,
    serial         bigint NOT NULL,
    queues_serial  bigint NOT NULL,
    records_serial bigint NOT NULL,
    cluster_serial bigint NOT NULL
);
INSERT INTO counters VALUES (0, 0, 0, 0, 0, 0);

CREATE TABLE nodes (
    id      bytea PRIMARY KEY,
    expires bigint NOT NULL,
    name    bytea NOT NULL,
    url     bytea NOT NULL,
    version bytea NOT NULL,
    config  bytea NOT NULL,
    started bigint NOT NULL,
    offers  bytea NOT NULL
);

CREATE TABLE leases (
    name  bytea PRIMARY KEY,
    node  bytea NOT NULL,
    token bigint NOT NULL
);

CREATE TABLE messages (
    id           bigint PRIMARY KEY,
    channel      bytea NOT NULL,
    received     bigint NOT NULL,
    meta         bytea NOT NULL,
    terms        bytea NOT NULL,
    format       bytea NOT NULL,
    content_type bytea NOT NULL,
    charset      bytea NOT NULL,
    bytes        bytea NOT NULL
);

CREATE TABLE versions (
    delivery_id  bigint NOT NULL,
    number       bigint NOT NULL,
    time         bigint NOT NULL,
    reason       bytea NOT NULL,
    event        bytea NOT NULL,
    format       bytea NOT NULL,
    content_type bytea NOT NULL,
    charset      bytea NOT NULL,
    bytes        bytea NOT NULL,
    PRIMARY KEY (delivery_id, number)
);

CREATE TABLE terms (
    value      bytea NOT NULL,
    name       bytea NOT NULL,
    message_id bigint NOT NULL,
    PRIMARY KEY (value, name, message_id)
);

CREATE TABLE queues (
    name         bytea PRIMARY KEY,
    mode         bytea NOT NULL,
    thread_count bigint NOT NULL,
    priority     bigint NOT NULL,
    order_by     bytea NOT NULL,
    status       bytea NOT NULL,
    since        bigint NOT NULL,
    blocker      bigint NOT NULL,
    blocker_channel     bytea NOT NULL,
    blocker_destination bytea NOT NULL,
    serial              bigint NOT NULL
);

CREATE TABLE lanes (
    id          bigint PRIMARY KEY,
    channel     bytea NOT NULL,
    destination bytea NOT NULL,
    queue       bytea NOT NULL,
    waiting     bigint NOT NULL,
    retrying    bigint NOT NULL,
    failed      bigint NOT NULL,
    blocking    bigint NOT NULL,
    delivered   bigint NOT NULL,
    cancelled   bigint NOT NULL,
    filtered    bigint NOT NULL,
    unsent            bigint NOT NULL,
    last_unsent       bigint NOT NULL,
    last_unsent_cause bytea NOT NULL,
    tickets_serial    bigint NOT NULL,
    serial            bigint NOT NULL,
    UNIQUE (channel, destination, queue)
);

CREATE TABLE deliveries (
    id            bigint PRIMARY KEY,
    lane          bigint NOT NULL,
    queue         bytea NOT NULL,
    line          bytea NOT NULL,
    long_line     bytea NOT NULL,
    state         bytea NOT NULL,
    in_line       bigint NOT NULL,
    behind        bigint NOT NULL,
    tries         bigint NOT NULL,
    tried         bigint NOT NULL,
    due           bigint NOT NULL,
    message_id    bigint NOT NULL,
    claim         bigint NOT NULL,
    abandoned     bigint NOT NULL,
    version       bigint NOT NULL,
    key           bytea NOT NULL,
    created       bigint NOT NULL,
    updated       bigint NOT NULL,
    revision      bigint NOT NULL,
    attempts      bigint NOT NULL,
    resends       bigint NOT NULL DEFAULT 0,
    failing_since bigint NOT NULL DEFAULT 0,
    successor     bigint NOT NULL DEFAULT 0,
    replay_of     bigint NOT NULL DEFAULT 0,
    marks         bigint NOT NULL,
    cause_id      bytea NOT NULL,
    cause         bytea NOT NULL,
    detail        bytea NOT NULL,
    location      bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.01); -- dead rows lie at the front of every queue

CREATE INDEX waiting ON deliveries (lane, behind, due, id) WHERE state = 'queued';
CREATE INDEX unfinished ON deliveries (id) WHERE state = 'queued' OR state = 'failed';
CREATE INDEX lines ON deliveries (queue, line, id) WHERE in_line = 1;
CREATE INDEX claimed ON deliveries (id) WHERE claim <> 0;
CREATE INDEX error_queue ON deliveries (id, lane, cause_id, updated) WHERE state = 'failed';
CREATE INDEX further_deliveries ON deliveries (message_id) WHERE message_id <> id;
CREATE INDEX replays ON deliveries (replay_of) WHERE replay_of <> 0;

CREATE TABLE attempts (
    delivery_id  bigint NOT NULL,
    number       bigint NOT NULL,
    started      bigint NOT NULL,
    duration     bigint NOT NULL,
    outcome      bytea NOT NULL,
    unanswered   bigint NOT NULL,
    cause        bytea NOT NULL,
    detail       bytea NOT NULL,
    location     bytea NOT NULL,
    status       bytea NOT NULL,
    format       bytea NOT NULL,
    content_type bytea NOT NULL,
    charset      bytea NOT NULL,
    bytes        bytea NOT NULL,
    PRIMARY KEY (delivery_id, number)
);

CREATE TABLE stragglers (
    message_id bigint PRIMARY KEY,
    since      bigint NOT NULL
);
CREATE INDEX stragglers_by_time ON stragglers (since);

CREATE TABLE removed (
    lane       bigint NOT NULL,
    state      bytea NOT NULL,
    deliveries bigint NOT NULL,
    PRIMARY KEY (lane, state)
);

CREATE TABLE idempotency_keys (
    channel    bytea NOT NULL,
    key        bytea NOT NULL,
    time       bigint NOT NULL,
    digest     bytea NOT NULL,
    message_id bigint NOT NULL,
    PRIMARY KEY (channel, key)
);
CREATE INDEX idempotency_keys_by_time ON idempotency_keys (time);

CREATE TABLE marks (
    channel  bytea NOT NULL,
    key      bytea NOT NULL,
    position bytea NOT NULL,
    PRIMARY KEY (channel, key)
);

CREATE TABLE records (
    key     bytea PRIMARY KEY,
    node    bytea NOT NULL,
    version bigint NOT NULL,
    serial  bigint NOT NULL,
    value   bytea NOT NULL
);

CREATE TABLE notices (
    channel  bytea NOT NULL,
    number   bigint NOT NULL,
    time     bigint NOT NULL,
    peer     bytea NOT NULL,
    cause    bytea NOT NULL,
    detail   bytea NOT NULL,
    location bytea NOT NULL,
    PRIMARY KEY (channel, number)
);

CREATE TABLE audit (
    id      bigint PRIMARY KEY,
    time    bigint NOT NULL,
    node    bytea NOT NULL,
    actor   bytea NOT NULL,
    role    bytea NOT NULL,
    action  bytea NOT NULL,
    subject bytea NOT NULL
);

-- Compressing a payload would keep every other commit waiting.
ALTER TABLE messages ALTER bytes SET STORAGE EXTERNAL;
ALTER TABLE versions ALTER bytes SET STORAGE EXTERNAL;
