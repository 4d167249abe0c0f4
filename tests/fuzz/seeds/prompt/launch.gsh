for i = 1, 3 do
  scale<float, 4><<<g, dim3(n / 2, sizeof(float)), 64>>>(a, 2.5f, [[x]]) -- a note
end
