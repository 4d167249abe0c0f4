---@meta
-- What src/bind/findings.c, check.c and profile.c give to Lua. Offsets count bytes from the start of a region.

---A parameter's array, a variable, or another array.
---@class gridsh.RuntimeRegion
---@field number integer
---@field canonical integer the same for regions that are the same memory
---@field bytes integer
---@field address integer
---@field element_bytes integer?
---@field param integer?
---@field slot integer? of a parameter or an inner array
---@field space string?
---@field name string?
---@field symbol string?
---@field is_dynamic boolean?
---@field other_array string?

---An inner index that is outside its extent.
---@class gridsh.BadSubscript
---@field number integer its place among the unit's `subscripts`
---@field extent integer
---@field item_bytes integer
---@field index integer the lowest thread's
---@field indices integer[] the lowest and the highest

---One entry of the device runtime's table, with the example of its lowest thread.
---@class gridsh.RuntimeRecord
---@field kind string
---@field count integer
---@field variant integer
---@field line integer?
---@field region gridsh.RuntimeRegion
---@field size integer
---@field alignment integer
---@field reads boolean
---@field writes boolean
---@field has_writes boolean? any record of its finding writes; set by faults.list
---@field is_atomic boolean
---@field is_tested boolean what it reads decides a branch
---@field is_extremum boolean atomicMax or atomicMin
---@field is_in_header boolean
---@field is_of_shared boolean? its instruction can reach only shared memory
---@field offset integer
---@field offsets integer[] the lowest and the highest
---@field rank integer the thread's number through the grid
---@field thread integer[]
---@field block integer[]
---@field subscript gridsh.BadSubscript? out-of-bounds
---@field subscripts gridsh.BadSubscript[] those of every record of its finding; set by faults.list
---@field remainder integer? misaligned
---@field tile_stride integer? misaligned, of a tile of wmma
---@field copier integer[]? missing-wait: the thread that began the copy, on `write_line`
---@field value gridsh.UnsetValue? unset-value
---@field meeting gridsh.BadMeeting? bad-meeting
---@field condition string? assert
---@field later_line integer? barrier-divergence
---@field is_later_site boolean?
---@field other gridsh.RuntimeRecord race: the other side
---@field write_line integer? race: the line that it is counted under, which is that of a write
---@field write_region gridsh.RuntimeRegion? shared-alias: the array that was written, on `write_line`
---@field cure gridsh.RaceCure? race
---@field samples string trace: packed as model.samples reads them
---@field x integer[] trace: the lowest and the highest index within the grid
---@field y integer[]
---@field z integer[]
---@field requests integer traffic: as in RuntimeTraffic
---@field asked_bytes integer
---@field needed_bytes integer
---@field taken integer
---@field fewest integer

---What removes a race from a journal: src/race/race.h lists the changes.
---@class gridsh.RaceCure
---@field scope boolean
---@field release boolean
---@field acquire boolean
---@field gather boolean
---@field broadcast boolean
---@field lock boolean
---@field claim boolean `wait` then tests the lock, and `signal` sets it
---@field signal gridsh.RuntimeRecord the write of the flag, or the release of the lock
---@field wait gridsh.RuntimeRecord the read of the flag, or the taking of the lock
---@field is_lock boolean

---The races in a journal; none if the check needed no journal.
---@class gridsh.RaceVerdict: {[integer]: gridsh.RuntimeRecord}
---@field is_final boolean the records then have no races of their own
---@field is_partial boolean

---How often the instructions of part of a line ran: by warps, and by their active lanes.
---@class gridsh.Stretch
---@field line integer 0 for code from a header
---@field instructions integer
---@field lanes integer

---@class gridsh.Resources
---@field registers integer
---@field static_shared integer
---@field local_bytes integer
---@field spill_bytes integer

---What the instrumented code cannot see, and where it has barriers.
---@class gridsh.Limits
---@field has_named_barriers boolean
---@field has_cluster_barriers boolean
---@field has_lockstep_warps boolean the device is older than sm_70
---@field barrier_lines integer[] 0 for one in a header
---@field last_line integer? if later lines are reported as this one
---@field doubtful_copies table<integer, boolean>? lines that copy what may be padding or a member
---@field allocates boolean
---@field loses_copies boolean the waits for asynchronous copies are not followed
---@field loses_local_marks boolean unset values are not followed through local memory
---@field finding_slots integer
---@field blind_spots {instruction: string, line: integer?, may_write: boolean}[]

---Closing it puts the arrays back.
---@class gridsh.Check
local Check = {}

---@param skips_journal boolean? for a caller that has no use for races
---@return gridsh.RuntimeRecord[], gridsh.Limits, number milliseconds, gridsh.RaceVerdict
function Check:run(skips_journal) end

---@param slot integer
---@return table? totals nil if the run has not had to watch that array
function Check:totals(slot) end

---@param slot integer
---@return gridsh.Array
function Check:coverage(slot) end

---@return table<integer, boolean> lines on which the kernel has accesses or calls
function Check:lines() end

---@return table<string, boolean[]> reads as a kernel's, but of the checked code
function Check:reads() end

---@param wanted table<integer, boolean> slots to trace, besides those with findings
---@return gridsh.RuntimeRecord[] races, gridsh.RuntimeRecord[] traces
function Check:investigate(wanted) end
