# Tells ten kinds of clothing apart in 28x28 images. data/README.md credits the data.
data:
  train: data/fashion-mnist-train.parquet
  validation: data/fashion-mnist-test.parquet
  label: label
  columns:
    image: {type: tensor, shape: [1, 28, 28], scale: 0.00392157}
task: multiclass
model:
  type: sequential
  layers: [flatten, {linear: 256}, relu, {dropout: 0.1}, {linear: 10}]
optimizer: {type: adam, lr: 0.002}
schedule: cosine
metrics: [accuracy]
train: {epochs: 10, batch_size: 128, seed: 0}
