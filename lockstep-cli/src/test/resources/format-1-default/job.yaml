# Made-up rows. checkpoints/ is this job's state after step 2, and answers.csv is what its model predicts.
# It names no model, which in format 1 meant mlp.
data: {train: train.csv, label: y}
optimizer: {type: sgd, lr: 0.5}
train: {epochs: 3, batch_size: 30, tensorboard: false}
checkpoint: {keep: 9}
cluster: {replicas: 1}
