# Made-up rows in cp1252, which format 1 guessed. checkpoints/ is this job's state after step 2.
data: {train: train.csv, label: y}
task: regression
model: {embedding_dim: 2, hidden: [2]}
train: {epochs: 2, batch_size: 16}
checkpoint: {every_steps: 2, keep: 9}
cluster: {replicas: 1}
