"""Box embeddings, after Query2Box (Ren, Hu and Leskovec 2020), and the R-GCN that encodes a query as a box."""
