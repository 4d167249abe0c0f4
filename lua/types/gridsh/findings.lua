---@meta
-- What src/bind/findings.c, check.c and profile.c give to Lua. Offsets count bytes from the start of a region.

---A parameter's array, a variable, or another array.
---@class gridsh.Region
---@field number integer
---@field canonical integer the same for regions that are the same memory
---@field bytes integer
---@field address integer
---@field element_bytes integer?
---@field param integer?
---@field space string?
---@field name string?
---@field is_dynamic boolean?
---@field other_array string?

---One entry of the device runtime's table, with the example of its lowest thread.
---@class gridsh.RawFinding
---@field kind string
---@field count integer
---@field variant integer
---@field line integer?
---@field region gridsh.Region
---@field size integer
---@field alignment integer
---@field reads boolean
---@field writes boolean
---@field has_writes boolean? in the group that this one stands for
---@field is_atomic boolean
---@field offset integer
---@field offsets integer[] the lowest and the highest
---@field rank integer the thread's number through the grid
---@field thread integer[]
---@field block integer[]
---@field remainder integer? misaligned
---@field condition string? assert
---@field later_line integer? barrier-divergence
---@field is_later_site boolean?
---@field rival gridsh.RawFinding race: the other side
---@field samples string trace: packed as model.samples reads them
---@field x integer[] trace: the lowest and the highest index within the grid
---@field y integer[]
---@field z integer[]
---@field requests integer traffic: as in RuntimeTraffic
---@field asked_bytes integer
---@field needed_bytes integer
---@field taken integer
---@field fewest integer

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
---@field has_partial_barriers boolean
---@field barrier_lines integer[] 0 for one in a header
---@field allocates boolean
---@field finding_slots integer
---@field blind_spots {instruction: string, line: integer?, may_write: boolean}[]

---Closing it puts the arrays back.
---@class gridsh.Check
local Check = {}

---@return gridsh.RawFinding[], gridsh.Limits, number milliseconds
function Check:run() end

---@param param integer
---@return gridsh.Array coverage
---@return {untouched: integer, unwritten: integer, unwritten_range: integer[]?}
function Check:cover(param) end

---@param wanted table<integer, boolean> parameters to trace, besides those with findings
---@return gridsh.RawFinding[] races, gridsh.RawFinding[] traces
function Check:investigate(wanted) end
