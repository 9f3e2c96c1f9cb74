-- The views of docs/query.md, over tables of numbers that tables.py fills.
CREATE SCHEMA raw;

CREATE TABLE raw.kinds (code UTINYINT, kind TEXT);
CREATE TABLE raw.timings (code TINYINT, timing TEXT);
CREATE TABLE raw.state_names (code UTINYINT, state TEXT);
CREATE TABLE raw.dependence_types (code UTINYINT, type TEXT);
CREATE TABLE raw.sites (
    site INTEGER, model TEXT, file TEXT, line BIGINT, function TEXT, name TEXT, closes_data BOOLEAN,
    caller_file TEXT, caller_line BIGINT, caller_function TEXT, caller_name TEXT
);
CREATE TABLE raw.threads (id INTEGER, process INTEGER, tid BIGINT, role TEXT, cpus TEXT);
CREATE TABLE raw.processes (
    id INTEGER, pid BIGINT, rank BIGINT, host TEXT, command TEXT, threads BIGINT, complete BOOLEAN,
    start_ns BIGINT, duration_ns BIGINT, events BIGINT, dropped_events BIGINT, timeline_end_ns BIGINT
);
CREATE TABLE raw.constructs (
    model TEXT, kind TEXT, file TEXT, line BIGINT, function TEXT, name TEXT,
    count BIGINT, total_ns BIGINT, wait_ns BIGINT, bytes BIGINT, timing TEXT
);
CREATE TABLE raw.callers (
    model TEXT, kind TEXT, file TEXT, line BIGINT, function TEXT, name TEXT,
    caller_file TEXT, caller_line BIGINT, caller_function TEXT, caller_name TEXT,
    count BIGINT, total_ns BIGINT, wait_ns BIGINT
);
CREATE TABLE raw.spans (
    id BIGINT, parent BIGINT, thread INTEGER, kind UTINYINT, site INTEGER, depth INTEGER,
    start_ns BIGINT, duration_ns BIGINT, own_ns BIGINT, wait_ns BIGINT, counted BOOLEAN, unfinished BOOLEAN,
    region BIGINT, outer_region BIGINT, task BIGINT, team_size INTEGER,
    device BIGINT, stream BIGINT, queue BIGINT, bytes BIGINT, timing TINYINT
);
CREATE TABLE raw.operations (
    id BIGINT, construct BIGINT, thread INTEGER, kind UTINYINT, site INTEGER,
    start_ns BIGINT, duration_ns BIGINT, timing TINYINT, call_ns BIGINT, call_duration_ns BIGINT,
    device BIGINT, stream BIGINT, queue BIGINT, bytes BIGINT, host_address BIGINT, device_address BIGINT, hash BIGINT,
    gangs BIGINT, workers BIGINT, vector BIGINT, pinned BIGINT, grid_x BIGINT, grid_y BIGINT, grid_z BIGINT,
    block_x BIGINT, block_y BIGINT, block_z BIGINT, registers BIGINT, shared_bytes BIGINT, occupancy BIGINT
);
CREATE TABLE raw.creations (
    task BIGINT, creator BIGINT, created_in BIGINT, created_ns BIGINT,
    thread INTEGER, site INTEGER, region BIGINT, counted BOOLEAN
);
CREATE TABLE raw.clauses (task BIGINT, field UTINYINT, address BIGINT, generation BIGINT, follows BIGINT, items BIGINT);
CREATE TABLE raw.states (thread INTEGER, state UTINYINT, duration_ns BIGINT);
CREATE TABLE raw.activities (code UTINYINT, activity TEXT);
CREATE TABLE raw.frames (
    path BIGINT, depth INTEGER, is_leaf BOOLEAN, function TEXT, module TEXT, file TEXT, line BIGINT
);
CREATE TABLE raw.samples (
    process INTEGER, thread INTEGER, tid BIGINT, time_ns BIGINT, activity UTINYINT, path BIGINT, site INTEGER,
    kind INTEGER, self_ns BIGINT, idle_ns BIGINT, user_ns BIGINT, kernel_ns BIGINT, asleep_ns BIGINT,
    preempted_ns BIGINT, page_faults BIGINT, cycles BIGINT, instructions BIGINT, cache_misses BIGINT
);

CREATE VIEW frames AS FROM raw.frames;

CREATE VIEW samples AS
SELECT s.process, pid, rank, thread, tid, time_ns, a.activity, s.path, f.function, module, f.file, f.line,
       k.kind AS construct_kind, c.name AS construct_name, c.file AS construct_file, c.line AS construct_line,
       self_ns, idle_ns, user_ns, kernel_ns, asleep_ns, preempted_ns, page_faults, cycles, instructions, cache_misses
FROM raw.samples s
JOIN raw.processes p ON p.id = s.process
JOIN raw.activities a ON a.code = s.activity
LEFT JOIN (FROM raw.frames WHERE is_leaf) f ON f.path = s.path
LEFT JOIN raw.sites c ON c.site = s.site
LEFT JOIN raw.kinds k ON k.code = s.kind;

CREATE TABLE raw.messages (
    id BIGINT, sender BIGINT, receiver BIGINT, communicator BIGINT, tag BIGINT, bytes BIGINT,
    sent_ns BIGINT, posted_ns BIGINT, received_ns BIGINT, send_span BIGINT, receive_span BIGINT,
    send_site INTEGER, receive_site INTEGER
);
CREATE TABLE raw.collectives (
    collective BIGINT, span BIGINT, site INTEGER, rank BIGINT, communicator BIGINT, members BIGINT, root BIGINT,
    bytes BIGINT, start_ns BIGINT, duration_ns BIGINT, wait_ns BIGINT
);
CREATE TABLE raw.traffic (sender BIGINT, receiver BIGINT, messages BIGINT, bytes BIGINT);

CREATE VIEW traffic AS FROM raw.traffic;

CREATE VIEW messages AS
SELECT m.* EXCLUDE (send_site, receive_site),
       s.file AS send_file, s.line AS send_line, r.file AS receive_file, r.line AS receive_line
FROM raw.messages m LEFT JOIN raw.sites s ON s.site = send_site LEFT JOIN raw.sites r ON r.site = receive_site;

CREATE VIEW collectives AS
SELECT c.* EXCLUDE (site), name, file, line, function FROM raw.collectives c JOIN raw.sites USING (site);

CREATE VIEW processes AS FROM raw.processes;

CREATE VIEW constructs AS FROM raw.constructs;

CREATE VIEW callers AS FROM raw.callers;

CREATE VIEW threads AS
SELECT t.id, process, pid, rank, host, tid, role, cpus
FROM raw.threads t JOIN raw.processes p ON p.id = t.process;

CREATE VIEW thread_states AS
SELECT process, pid, rank, thread, tid, n.state, sum(duration_ns)::BIGINT AS total_ns
FROM raw.states s JOIN raw.state_names n ON n.code = s.state JOIN threads t ON t.id = s.thread
GROUP BY ALL;

CREATE VIEW spans AS
SELECT s.id, parent, model, k.kind, name, file, line, function, process, pid, rank, thread, tid,
       start_ns, duration_ns, own_ns, wait_ns, counted AND NOT (closes_data AND k.kind = 'data') AS counted, unfinished,
       depth, region, team_size, task, device, stream, queue, bytes, m.timing
FROM raw.spans s
JOIN raw.kinds k ON k.code = s.kind
JOIN raw.sites USING (site)
JOIN threads t ON t.id = s.thread
LEFT JOIN raw.timings m ON m.code = s.timing;

CREATE VIEW regions AS
WITH parts AS NOT MATERIALIZED (
    SELECT s.* REPLACE (k.kind AS kind), k.kind IN ('parallel', 'teams') AS is_whole
    FROM raw.spans s JOIN raw.kinds k ON k.code = s.kind
), inside AS (
    SELECT region, max(team_size) AS threads, sum(if(kind = 'wait', 0, coalesce(wait_ns, 0)))::BIGINT AS wait_ns
    FROM parts WHERE NOT is_whole GROUP BY region
)
SELECT region AS id, outer_region AS parent, s.id AS span, model, kind, name, file, line, function,
       process, pid, rank, thread, tid, start_ns, duration_ns, inside.wait_ns, inside.threads, unfinished,
       caller_file, caller_line, caller_function, caller_name
FROM parts s
LEFT JOIN inside USING (region)
JOIN raw.sites USING (site)
JOIN threads t ON t.id = s.thread
WHERE is_whole;

CREATE VIEW tasks AS
WITH runs AS (
    SELECT task, min(s.id) FILTER (k.kind = 'task') AS span, min(thread) FILTER (k.kind = 'task') AS thread,
           min(start_ns) AS start_ns, max(start_ns + duration_ns) AS end_ns, sum(own_ns)::BIGINT AS own_ns,
           bool_or(unfinished) AS unfinished
    FROM raw.spans s JOIN raw.kinds k ON k.code = s.kind
    WHERE k.kind IN ('task', 'task_resumed') GROUP BY task
), splitters AS (
    SELECT DISTINCT creator AS task FROM raw.creations WHERE NOT counted AND creator IS NOT NULL
), items AS (
    SELECT task, sum(items)::BIGINT AS dependences FROM raw.clauses GROUP BY task
)
SELECT c.task AS id, span, model, name, file, line, function, maker.process, maker.pid, maker.rank,
       runs.thread, runner.tid, region, if(divider.task IS NULL, creator, NULL) AS creator, created_in,
       maker.tid AS creator_tid, created_ns, start_ns, end_ns - start_ns AS duration_ns, own_ns,
       coalesce(dependences, 0) AS dependences, coalesce(unfinished, true) AS unfinished
FROM raw.creations c
ANTI JOIN splitters ON splitters.task = c.task
LEFT JOIN splitters divider ON divider.task = c.creator
LEFT JOIN runs ON runs.task = c.task
LEFT JOIN items ON items.task = c.task
LEFT JOIN raw.threads runner ON runner.id = runs.thread
JOIN raw.sites USING (site)
JOIN threads maker ON maker.id = c.thread;

-- Two large generations in a row would give the product of their sizes, so there the last task stands for the former.
-- It gives the rows that follow the generations from `low` to `high`; with a negative `low`, those that follow none too.
CREATE MACRO raw.dependences_after(low, high) AS TABLE
WITH formers AS NOT MATERIALIZED (
    FROM raw.clauses WHERE generation BETWEEN low AND high
), former_sizes AS (
    SELECT generation, count(*) AS size, max(task) AS last FROM formers GROUP BY generation
), own_sizes AS (
    SELECT generation, count(*) AS size FROM raw.clauses WHERE follows BETWEEN low AND high
    GROUP BY generation HAVING size > 64
), items AS (
    SELECT c.*, type, former.last, coalesce(former.size, 0) AS predecessors,
           former.size > 64 AND own.size IS NOT NULL AS is_large
    FROM raw.clauses c
    JOIN raw.dependence_types t ON t.code = c.field
    LEFT JOIN own_sizes own ON own.generation = c.generation
    LEFT JOIN former_sizes former ON former.generation = c.follows
    WHERE follows BETWEEN low AND high OR (follows IS NULL AND low < 0)
)
SELECT i.task, type, i.address, coalesce(p.task, last) AS predecessor, i.generation, i.follows, predecessors
FROM items i LEFT JOIN formers p ON p.generation = if(is_large, NULL, i.follows);

CREATE VIEW dependences AS FROM raw.dependences_after(-1, 9223372036854775807);

CREATE VIEW operations AS
SELECT o.id, construct, model, k.kind, name, file, line, function, process, pid, rank, thread, tid,
       device, stream, queue, start_ns, duration_ns, m.timing, call_ns, call_duration_ns,
       bytes, host_address, device_address, hash, gangs, workers, vector, pinned = 1 AS pinned,
       grid_x, grid_y, grid_z, block_x, block_y, block_z, registers, shared_bytes, occupancy / 1000 AS occupancy
FROM raw.operations o
JOIN raw.kinds k ON k.code = o.kind
JOIN raw.sites USING (site)
JOIN threads t ON t.id = o.thread
LEFT JOIN raw.timings m ON m.code = o.timing;

CREATE VIEW kernels AS
SELECT * EXCLUDE (kind, bytes, host_address, device_address, hash, pinned) FROM operations WHERE kind = 'kernel';

CREATE VIEW memory_copies AS
SELECT * EXCLUDE (
    gangs, workers, vector, grid_x, grid_y, grid_z, block_x, block_y, block_z, registers, shared_bytes, occupancy
) FROM operations WHERE kind IN ('upload', 'download', 'device_copy');
