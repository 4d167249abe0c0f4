-- Whether a result agrees with the GPU's.
local values = require "conformance.values"

local agreement = {}

local function part_bits(type)
    return 8 * (type.part_bytes or type.bytes)
end

---A float's value, and the distance to its neighbour.
local function decode(bits, type)
    local width = part_bits(type)
    local exponent_bits = width - 1 - type.fraction_bits
    local exponent = bits >> type.fraction_bits & (1 << exponent_bits) - 1
    local significand = bits & (1 << type.fraction_bits) - 1
    local sign = bits >> width - 1 & 1 == 1 and -1 or 1
    if exponent == (1 << exponent_bits) - 1 then
        return significand == 0 and sign * math.huge or 0 / 0, 0
    end
    if exponent > 0 then
        significand = significand | 1 << type.fraction_bits
    end
    local bias = (1 << exponent_bits - 1) - 1
    local ulp = 2.0 ^ (math.max(exponent, 1) - bias - type.fraction_bits)
    return sign * (significand * ulp), ulp
end

local function is_close(actual_bits, recorded_bits, type, tolerance)
    local actual, actual_ulp = decode(actual_bits, type)
    local recorded, recorded_ulp = decode(recorded_bits, type)
    if actual ~= actual or recorded ~= recorded then
        return actual ~= actual and recorded ~= recorded
    end
    if actual == recorded then
        return actual_bits == recorded_bits or tolerance.absolute ~= nil
    end
    -- The manual measures from the true value, which the emulator has to round.
    local rounding = (tolerance.relative or tolerance.absolute) and actual_ulp / 2 or 0
    local allowed = math.max(
        (tolerance.ulps or 0) * math.max(actual_ulp, recorded_ulp),
        (tolerance.relative or 0) * math.abs(actual) + rounding,
        (tolerance.absolute or 0) + rounding
    )
    return math.abs(actual - recorded) <= allowed and allowed < math.huge
end

local function first_float(form, operands)
    for i, name in ipairs(form.operands) do
        if values.types[name].fraction_bits then
            return (decode(operands[i], values.types[name]))
        end
    end
end

local function is_tolerated(form, operands, actual, recorded)
    local tolerance, type = form.tolerance, values.types[form.result]
    if not tolerance then
        return false
    end
    if tolerance.domain and not tolerance.domain(first_float(form, operands)) then
        return true
    end
    local width = part_bits(type)
    local mask = -1 >> 64 - width
    for shift = 0, 8 * type.bytes - 1, width do
        if not is_close(actual >> shift & mask, recorded >> shift & mask, type, tolerance) then
            return false
        end
    end
    return true
end

---@param form Form
---@param cases Cases
---@param actual integer[]
---@param recorded integer[]
---@return string[] disagreements one line for each
function agreement.disagreements(form, cases, actual, recorded)
    local lines = {}
    for i, result in ipairs(actual) do
        if result ~= recorded[i] then
            local operands, spelled = {}, {}
            for k, list in ipairs(cases) do
                operands[k], spelled[k] = list[i], ("%x"):format(list[i])
            end
            if not is_tolerated(form, operands, result, recorded[i]) then
                local line = "%s (%s) gives %x; the GPU gave %x"
                table.insert(
                    lines,
                    line:format(form.name, table.concat(spelled, ", "), result, recorded[i])
                )
            end
        end
    end
    return lines
end

return agreement
