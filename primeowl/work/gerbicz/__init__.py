"""What PRP and Cert share: a chain of squarings under the Gerbicz check."""
