# Made-up rows. run/ is this job's model, and checkpoints/ is its state after step 10.
data: {train: train.csv, validation: test.csv, label: sold}
model: {type: deepfm, embedding_dim: 2, hidden: [6]}
optimizer: {type: adam, lr: 0.05}
schedule: {type: plateau, patience: 0}
train: {epochs: 4, batch_size: 16, early_stopping: {patience: 5}}
checkpoint: {every_steps: 10, keep: 9}
cluster: {replicas: 1}
