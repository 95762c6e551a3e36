-- The documented interface to a recording: see docs/schema.md.

DROP VIEW IF EXISTS processes;
CREATE VIEW processes AS
SELECT p.id AS process, p.parent, r.host, p.pid, p.program, p.command, p.labels, p.heap_mode,
       p.started_at / 1e6 AS started, p.observed_at / 1e6 AS observed,
       p.state, p.final, p.exit_code, p.signal, p.oom_killed
FROM process p JOIN run r ON r.id = p.run;

DROP VIEW IF EXISTS stacks;
CREATE VIEW stacks AS
SELECT s.id AS stack, e.key AS position, coalesce(y.depth, 0) AS depth, y.function, y.file, y.line,
       m.path AS module, m.build_id, f.address
FROM stack s JOIN json_each(s.frames) e JOIN frame f ON f.id = e.value
LEFT JOIN module m ON m.id = f.module LEFT JOIN symbol y ON y.frame = f.id;

DROP VIEW IF EXISTS sites;
CREATE VIEW sites AS
SELECT s.process, p.pid, s.number AS site, s.kind, s.acquirer, s.stack, y.function, y.file, y.line,
       s.live, s.live_bytes, s.old, s.old_bytes, s.peak, s.peak_bytes,
       s.acquired, s.acquired_bytes, s.short_lived, s.estimated
FROM site s JOIN process p ON p.id = s.process JOIN stack k ON k.id = s.stack
LEFT JOIN symbol y ON y.frame = json_extract(k.frames, '$[0]') AND y.depth = 0;

DROP VIEW IF EXISTS handles;
CREATE VIEW handles AS
SELECT h.process, p.pid, h.site, s.kind, h.label, (p.observed_at - h.born_at) / 1e6 AS age_s,
       h.descriptor, h.bytes, h.inherited, h.state, h.role, h.unread_bytes,
       max(coalesce(p.sockets_read_at, p.observed_at) - h.used_at, 0) / 1e6 AS idle_s,
       h.awaiting_reply, h.use_stack
FROM handle h JOIN process p ON p.id = h.process
JOIN site s ON s.process = h.process AND s.number = h.site;

DROP VIEW IF EXISTS timeline;
CREATE VIEW timeline AS
SELECT s.process, p.pid, (s.observed_at - p.started_at) / 1e6 AS elapsed_s,
       s.eden_bytes, s.survivor_bytes, s.old_bytes, s.floor_bytes, s.peak_bytes,
       s.allocations, s.allocated_bytes, s.promoted_bytes, s.descriptors, s.rss
FROM sample s JOIN process p ON p.id = s.process;

DROP VIEW IF EXISTS warnings;
CREATE VIEW warnings AS
SELECT w.process, p.pid, w.text, w.incomplete FROM warning w JOIN process p ON p.id = w.process;
