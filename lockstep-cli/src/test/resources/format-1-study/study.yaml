# Its checkpoint was made with two simulations done and their samples waiting below the watermark.
parameters: {a: [0, 1]}
fields: {u: 1}
steps: 1
simulations: 3
buffer: {type: firo, capacity: 4, watermark: 3, pseudo_epochs: 2}
model: {hidden: [2]}
solver: {command: [sh, solver.sh], protocol: pipe}
