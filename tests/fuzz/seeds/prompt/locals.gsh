local x <const>, y = a[0:4, :], "it's"
