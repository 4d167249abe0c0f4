---@meta
-- What src/bind/replay.c gives. Blocks and threads are numbered through the grid and the block, x
-- fastest. src/explain/story.h describes the kinds of node.

---@class gridsh.BlockRange
---@field first integer
---@field last integer

---One instruction.
---@class gridsh.ReplaySite
---@field number integer
---@field spelling string such as "add.f32"
---@field op string "add"
---@field owner string the symbol of its function
---@field count integer of the elements in a vector
---@field is_access boolean
---@field is_scaffolding boolean as in src/ptx/tiles.h
---@field is_in_loop boolean of a branch
---@field type string? of its result
---@field source_type string?
---@field matrix_types string[]? of a product by tensor cores: those of a, b and c
---@field line integer? nil in a function from a header
---@field variable integer? the number of the variable that it sets
---@field callee string? of a call, or of the load of a closed call's result
---@field special string? such as "%tid.x"
---@field param integer? the kernel's parameter that it loads

---@class gridsh.ReplayVariable
---@field name string
---@field symbol string
---@field space string
---@field address integer
---@field bytes integer
---@field owner string? the symbol of the function that declares it

---@class gridsh.ReplayWrite
---@field address integer
---@field block integer
---@field thread integer
---@field site integer

---@class gridsh.ReplayRun
---@field last_block integer that ran
---@field work integer a measure of its time that is the same on every machine
---@field skipped_accesses integer
---@field may_communicate boolean a block may depend on what another did

---@class gridsh.WriteScan: gridsh.ReplayRun
---@field hits integer
---@field first_hit gridsh.ReplayWrite?
---@field last_hit gridsh.ReplayWrite?
---@field nearest gridsh.ReplayWrite?
---@field writes gridsh.ReplayWrite[]

---@class gridsh.NonFiniteScan: gridsh.ReplayRun
---@field addresses integer[]

---@class gridsh.RawStory: gridsh.ReplayRun
---@field nodes (table|false)[] whose inputs and sites are still numbers
---@field roots integer[]
---@field is_cut boolean

---@class gridsh.LogEntry: {[integer]: integer} the items are the bits of its values
---@field site integer
---@field times integer
---@field address integer
---@field line integer?
---@field is_after boolean? of a call

---@class gridsh.LogRequest
---@field block integer
---@field thread integer
---@field last_event integer?
---@field only_latest boolean? of each site
---@field only_site integer?

---@class gridsh.ReplayHandle
local Handle = {}

---@param effort number 1 for about half a second
---@param seconds number after which to stop early
---@return gridsh.Sample
function Handle:sample(effort, seconds) end

---@return gridsh.ReplayVariable[]
function Handle:variables() end

---@param number integer
---@return gridsh.ReplaySite
function Handle:site(number) end

---@param blocks gridsh.BlockRange
---@param a gridsh.Array
---@param address integer of the element to look for
---@param most_work integer?
---@param lists_writes boolean?
---@return gridsh.WriteScan
function Handle:find_writes(blocks, a, address, most_work, lists_writes) end

---@param blocks gridsh.BlockRange
---@param a gridsh.Array
---@param most_work integer
---@return gridsh.NonFiniteScan
function Handle:find_non_finite(blocks, a, most_work) end

---@param blocks gridsh.BlockRange
---@param addresses integer[]
---@param bytes integer of each element
---@return gridsh.RawStory
function Handle:story(blocks, addresses, bytes) end

---@param blocks gridsh.BlockRange
---@param request gridsh.LogRequest
---@return gridsh.LogEntry[] entries
---@return boolean is_cut
function Handle:log(blocks, request) end

---@return integer count that a failed assert or a trap ended, in the last run
function Handle:halted_threads() end

---@return boolean # whether every run has all the blocks, which take turns from one grid.sync() to the next
function Handle:runs_whole_grid() end

function Handle:close() end
