alloc a 40 x 50 f32 rand seed=3
check m.k<<<{over = n}>>>(a)
save a[1:2] "a b.png" cmap = grey
gpu.zeros?
shwo a
