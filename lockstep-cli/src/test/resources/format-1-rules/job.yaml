# Made-up rows. run/ is this job's model, checkpoints/ is its state after step 6, and answers.csv is what it predicts.
# By later rules, status would be left out, and the plans would get the ids that they have in january/.
data: {train: february.csv, validation: 0.2, label: left}
model: {init: january/model.safetensors, embedding_dim: 2, hidden: [3]}
optimizer: {type: sgd, lr: 0.5}
train: {epochs: 4, batch_size: 16, tensorboard: false}
checkpoint: {keep: 9}
cluster: {replicas: 1}
