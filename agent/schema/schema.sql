-- The tables of a recording. The views, in views.sql, are the documented interface.
--
-- Times named *_at are microseconds since 1970. Ticks are counted per process: observation N sees
-- what was born in ticks 0 to N-1, so a handle's age in whole ticks is N-1-birth. It is in eden at
-- age 0 and old from `old_after_ticks`. What is unknown is NULL. All text is valid UTF-8.
--
-- Older recordings are upgraded by comparison with this file (upgrade.h). So never remove, rename
-- or redefine anything here, and add a column only at the end of its table, with a default.

-- One life of one recorder.
CREATE TABLE run (
    id INTEGER PRIMARY KEY,
    tenure_version TEXT NOT NULL,
    host TEXT NOT NULL,
    boot_id TEXT NOT NULL,
    control TEXT NOT NULL,      -- Its socket's name. It is alive while that accepts connections.
    started_at INTEGER NOT NULL,
    ended_at INTEGER            -- NULL while it has processes to watch, or if it was killed.
);

-- One program image: an exec starts another row with the same pid.
CREATE TABLE process (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    parent INTEGER REFERENCES process,  -- The image that forked, spawned or execed this one.
    pid INTEGER NOT NULL,
    start_time INTEGER,         -- Field 22 of /proc/PID/stat, which tells a reused pid apart.
    program TEXT NOT NULL,      -- The executable's path.
    command TEXT NOT NULL,
    labels TEXT NOT NULL DEFAULT '{}',  -- A JSON object of strings.
    heap_mode TEXT NOT NULL,    -- exact, sampled, off; unseen if the agent saw no allocator.
    tick_us INTEGER NOT NULL,
    old_after_ticks INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    tick INTEGER NOT NULL,      -- The last observation,
    observed_at INTEGER NOT NULL,       -- and its time.
    state TEXT NOT NULL,        -- running, exited, execed, died, detached.
    final INTEGER NOT NULL,     -- The last observation was made after the process ended.
    exit_code INTEGER,
    signal INTEGER,
    oom_killed INTEGER,
    sockets_read_at INTEGER,    -- When its sockets' states were last read.
    runtime TEXT,               -- jvm or python, once one has started in it; otherwise NULL.
    attached INTEGER NOT NULL DEFAULT 0 -- It was already running when tenure came.
);
CREATE INDEX process_by_parent ON process (parent);
CREATE INDEX process_by_pid ON process (pid);
CREATE INDEX process_by_run ON process (run);

-- The limits that would end a process, as last seen, with what counted against each.
CREATE TABLE process_limit (
    process INTEGER NOT NULL REFERENCES process,
    resource TEXT NOT NULL,     -- As in ledger/kind.c: memory, descriptors, threads and so on.
    source TEXT NOT NULL,       -- cgroup, memory.high, RAM, -Xmx, or an RLIMIT_ name.
    used INTEGER,
    maximum INTEGER NOT NULL,
    PRIMARY KEY (process, resource)
) WITHOUT ROWID;

-- What tenure could not see, and what to do about it.
CREATE TABLE warning (
    process INTEGER NOT NULL REFERENCES process,
    text TEXT NOT NULL,
    incomplete INTEGER NOT NULL,        -- Handles may be missing or miscounted because of it.
    PRIMARY KEY (process, text)
) WITHOUT ROWID;

CREATE TABLE module (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    build_id TEXT,
    run INTEGER                 -- That stored it, and may use it again. So too for frames and stacks.
);

-- A return address. With no module it stands for generated code.
CREATE TABLE frame (
    id INTEGER PRIMARY KEY,
    module INTEGER REFERENCES module,
    address INTEGER,            -- As the ELF file numbers it. NULL for a Java frame.
    run INTEGER
);
CREATE INDEX frame_by_module ON frame (module);

-- A frame's names: depth 0 is the innermost inlined function. A stripped frame has none.
CREATE TABLE symbol (
    frame INTEGER NOT NULL REFERENCES frame,
    depth INTEGER NOT NULL,
    function TEXT,
    file TEXT,
    line INTEGER,
    mangled TEXT,               -- The linker's name for the function, if it was demangled.
    PRIMARY KEY (frame, depth)
) WITHOUT ROWID;

CREATE TABLE stack (
    id INTEGER PRIMARY KEY,
    frames TEXT NOT NULL,       -- A JSON array of frame ids, innermost first.
    truncated INTEGER NOT NULL,
    run INTEGER,
    by_new INTEGER NOT NULL DEFAULT 0   -- Frames of operator new were left out.
);

-- A site is stored once it holds something at an observation, or has a notable share of the
-- process's allocations or peak. Its figures are those of the process's last observation.
CREATE TABLE site (
    process INTEGER NOT NULL REFERENCES process,
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    stack INTEGER NOT NULL REFERENCES stack,
    acquirer TEXT,              -- The function called, or a Java object's class. NULL for malloc.
    origin TEXT NOT NULL,       -- seen; overflow; unseen (handles found only in /proc).
    estimated INTEGER NOT NULL, -- Scaled up from samples.
    owner INTEGER,              -- Heap from acquiring a handle (running it, if acquirer): its site.
    live INTEGER NOT NULL,
    live_bytes INTEGER NOT NULL,
    old INTEGER NOT NULL,
    old_bytes INTEGER NOT NULL,
    inherited INTEGER NOT NULL, -- How many of the live ones came from the parent process.
    peak INTEGER NOT NULL,      -- Peaks are lower bounds.
    peak_bytes INTEGER NOT NULL,
    acquired INTEGER NOT NULL,  -- These three may lag while a process runs and `live` is level.
    acquired_bytes INTEGER NOT NULL,
    short_lived INTEGER NOT NULL,       -- Released in the tick of their birth.
    cohorts BLOB NOT NULL,      -- See packing.h.
    PRIMARY KEY (process, number)
) WITHOUT ROWID;

-- How much of a site's mappings was in memory. The newest row holds until the last observation.
-- Before it there is a row for each change by an eighth, up to 64.
CREATE TABLE site_residence (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL,
    tick INTEGER NOT NULL,
    mapped_bytes INTEGER NOT NULL,
    resident_bytes INTEGER NOT NULL,
    PRIMARY KEY (process, site, tick)
) WITHOUT ROWID;

-- A site's oldest hundred handles; for sockets, all of them.
CREATE TABLE handle (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    label TEXT,                 -- The peer, path, SQL or thread name.
    born_at INTEGER NOT NULL,
    descriptor INTEGER,
    bytes INTEGER NOT NULL,
    inherited INTEGER NOT NULL,
    state TEXT,                 -- A TCP state; running or finished (thread); collected (Java).
    role TEXT,                  -- Sockets: bound, listening, connected, accepted, paired.
    unread_bytes INTEGER,
    used_at INTEGER,            -- When data last moved, to within a tick.
    awaiting_reply INTEGER,     -- It has sent something since it last received.
    use_stack INTEGER REFERENCES stack, -- The stack that last wrote to it,
    use_thread INTEGER,                 -- and that thread's id.
    tcp INTEGER NOT NULL DEFAULT 0,     -- A socket that has a TCP state while it is open.
    PRIMARY KEY (process, site, serial)
) WITHOUT ROWID;

-- An episode in which a peer was late by 2 s or more with three replies, or with many on one socket.
-- A process keeps its 32 gravest. The counts and waits are each the most that was seen.
CREATE TABLE stall (
    process INTEGER NOT NULL REFERENCES process,
    number INTEGER NOT NULL,
    peer TEXT NOT NULL,         -- Its host and port.
    site INTEGER NOT NULL,      -- Of the request or socket that waited first.
    first_tick INTEGER NOT NULL,
    tick INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    was_prompt INTEGER NOT NULL,        -- Such requests used to be answered at once.
    silent_us INTEGER NOT NULL, -- For how long nothing at all came from the peer.
    longest_us INTEGER NOT NULL,        -- For how long one reply was awaited.
    requests INTEGER NOT NULL,  -- Zero unless a runtime follows them.
    sockets INTEGER NOT NULL,
    threads INTEGER NOT NULL,   -- Those that are known to have been blocked,
    stack INTEGER REFERENCES stack,     -- and where the most were; or the sockets' last use.
    first_waits INTEGER NOT NULL DEFAULT 0, -- The requests or sockets when it was first seen.
    is_usual INTEGER NOT NULL DEFAULT 0,    -- They are long polls, to go by their past.
    PRIMARY KEY (process, number)
) WITHOUT ROWID;

-- The first 256 stacks that have written to a process's sockets.
CREATE TABLE socket_writer (
    process INTEGER NOT NULL REFERENCES process,
    stack INTEGER NOT NULL REFERENCES stack,
    PRIMARY KEY (process, stack)
) WITHOUT ROWID;

-- All of a site's live handles, counted by label: its hundred commonest labels.
CREATE TABLE label_count (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL,
    label TEXT NOT NULL,
    live INTEGER NOT NULL,
    PRIMARY KEY (process, site, label)
) WITHOUT ROWID;

-- For a site that now holds less, its rows of `label_count` when it last held the most.
CREATE TABLE peak_label (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL,
    label TEXT NOT NULL,
    live INTEGER NOT NULL,
    PRIMARY KEY (process, site, label)
) WITHOUT ROWID;

-- A process's totals at observation `tick`. As rows age, each takes in those before it, back to
-- `first_tick`. Memory figures are bytes; the generations are those of the heap.
CREATE TABLE sample (
    process INTEGER NOT NULL REFERENCES process,
    tick INTEGER NOT NULL,
    first_tick INTEGER NOT NULL,
    observed_at INTEGER NOT NULL,
    eden_bytes INTEGER NOT NULL,
    survivor_bytes INTEGER NOT NULL,
    old_bytes INTEGER NOT NULL,
    floor_bytes INTEGER NOT NULL,       -- The least and the most live heap since first_tick.
    peak_bytes INTEGER NOT NULL,
    allocations INTEGER NOT NULL,       -- These three count from the start of the process.
    allocated_bytes INTEGER NOT NULL,
    promoted_bytes INTEGER NOT NULL,
    descriptors INTEGER,
    memory_used INTEGER,        -- What counts against the memory limit.
    rss INTEGER,
    rss_files INTEGER,          -- The parts of rss that the recorder can tell apart.
    rss_stacks INTEGER,
    rss_mappings INTEGER,
    rss_tenure INTEGER,
    kinds BLOB NOT NULL,        -- Totals for every kind: see packing.h.
    hotspot TEXT,               -- For a JVM, a JSON object of HotSpot's counters.
    cpu_us INTEGER,             -- The process's CPU time so far.
    threads INTEGER,            -- These two are the kernel's counts, which its limits apply to.
    mappings INTEGER,
    PRIMARY KEY (process, tick)
) WITHOUT ROWID;

-- The sites that changed in observations `first_tick` to `tick`. Thinned like samples.
CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL REFERENCES process,
    tick INTEGER NOT NULL,
    first_tick INTEGER NOT NULL,
    points BLOB NOT NULL,       -- See packing.h.
    -- For thinning: what sites held just before the row, where that is outside their floor and
    -- peak. Packed as cohorts, with the site's number for a birth.
    earlier BLOB NOT NULL DEFAULT x'',
    UNIQUE (process, tick)
);

CREATE TABLE scan (
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL REFERENCES process,
    tick INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    duration_us INTEGER NOT NULL,
    mode TEXT NOT NULL,         -- concurrent, paused, exit.
    automatic INTEGER NOT NULL DEFAULT 0        -- Of a running process, and nobody asked for it.
);
CREATE INDEX scan_by_process ON scan (process);

-- Kept for a process's last scan only, for each heap site that held something then.
CREATE TABLE scan_site (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL,
    lost INTEGER NOT NULL,      -- Unreachable, directly or not.
    lost_bytes INTEGER NOT NULL,
    indirect INTEGER NOT NULL,  -- Of those, the ones that other lost blocks point to.
    indirect_bytes INTEGER NOT NULL,
    retained INTEGER NOT NULL,
    retained_bytes INTEGER NOT NULL,
    root TEXT,                  -- The usual path to what is retained: its root,
    path TEXT,                  -- then a JSON array of [site, blocks, bytes], ending at this site.
    lost_births INTEGER,        -- In how many different ticks its lost blocks were born,
    first_lost_birth INTEGER,   -- and the first and last of those.
    last_lost_birth INTEGER,
    confirmed INTEGER,          -- Lost blocks that the scan before found lost; all, if it is exact.
    -- Blocks that any earlier scan called lost, and a later one found freed or reachable.
    refuted INTEGER NOT NULL DEFAULT 0,
    lost_head INTEGER,          -- The site that heads most of its lost blocks; perhaps itself.
    cycle TEXT,                 -- If it heads cycles: a JSON array of the sites round one, from it.
    root_is_variable INTEGER NOT NULL DEFAULT 0,        -- And not a whole stack, module or area.
    PRIMARY KEY (process, site)
) WITHOUT ROWID;

-- For each of a process's last 32 scans, the thousand sites that had lost the most blocks.
CREATE TABLE scan_loss (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL,
    tick INTEGER NOT NULL,      -- The scan's.
    lost INTEGER NOT NULL,
    lost_bytes INTEGER NOT NULL,
    PRIMARY KEY (process, tick, site)
) WITHOUT ROWID;

CREATE TABLE scan_root (
    process INTEGER NOT NULL REFERENCES process,
    root TEXT NOT NULL,         -- Such as "global pending_rows".
    retained INTEGER NOT NULL,
    retained_bytes INTEGER NOT NULL,
    unread INTEGER NOT NULL DEFAULT 0,  -- It stands for registers that could not be read.
    PRIMARY KEY (process, root)
) WITHOUT ROWID;

-- A runtime's search of its own heap for what holds its objects.
CREATE TABLE walk (
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL REFERENCES process,
    tick INTEGER NOT NULL,
    cause TEXT NOT NULL,        -- asked, grown, nearly full, exhausted, exit.
    pause_us INTEGER NOT NULL,
    whole INTEGER NOT NULL      -- It was not cut short for lack of time or memory.
);
CREATE INDEX walk_by_process ON walk (process);

-- What held most of a site's objects, at the last walk that reached them.
CREATE TABLE walk_site (
    process INTEGER NOT NULL REFERENCES process,
    site INTEGER NOT NULL,
    holder TEXT NOT NULL,       -- Its path, such as "static Cache.SEEN -> HashMap".
    keeper INTEGER REFERENCES stack,    -- Its one frame is the line that adds to the holder.
    retained INTEGER NOT NULL,  -- What was reached through the holder, scaled up from samples.
    retained_bytes INTEGER NOT NULL,
    PRIMARY KEY (process, site)
) WITHOUT ROWID;
