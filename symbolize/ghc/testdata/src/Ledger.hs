-- | Has a table of each kind, and calls back from under a frame of each kind.
module Ledger where

import Control.Exception
import GHC.Conc
import System.IO.Unsafe (unsafePerformIO)

data Entry = Entry {amount :: Int, memo :: String} | Größe !Int | Int :+: Int | Closed

(<+>) :: Entry -> Int -> Entry
Entry a m <+> n = Entry (a * n + length m) (show n ++ m)
other <+> _ = other
{-# NOINLINE (<+>) #-}

λscale :: Int -> Double -> Entry -> Int -> Double -> Double
λscale n x e m y = case e of
  Größe k -> fromIntegral (n * k + m) * x + y
  _ -> x - y
{-# NOINLINE λscale #-}

opening :: Entry
opening = Entry 7 "opening"
{-# NOINLINE opening #-}

post :: Int -> [Entry] -> [Entry]
post n entries = Entry (n * n + length entries) (show n) : entries
{-# NOINLINE post #-}

deep :: Int -> IO () -> IO Int
deep 0 action = action >> pure 0
deep n action = do
  below <- deep (n - 1) action
  pure $! below + n
{-# NOINLINE deep #-}

underThunk :: IO () -> IO Int
underThunk action = mask_ (evaluate (unsafePerformIO (deep 2 action))) `catch` giveUp
{-# NOINLINE underThunk #-}

giveUp :: SomeException -> IO Int
giveUp _ = pure 0
{-# NOINLINE giveUp #-}

underTransaction :: IO () -> IO Int
underTransaction action = atomically ((unsafeIOToSTM (deep 1 action) `orElse` pure 1) `catchSTM` \e -> pure (length (show (e :: ArithException))))
{-# NOINLINE underTransaction #-}

-- | Keeps more values across a call than a small bitmap describes.
underBigFrame :: (Int -> IO Int) -> IO () -> IO Int
underBigFrame next action = do
  v0 <- next 0; v1 <- next 1; v2 <- next 2; v3 <- next 3; v4 <- next 4; v5 <- next 5; v6 <- next 6; v7 <- next 7
  v8 <- next 8; v9 <- next 9; v10 <- next 10; v11 <- next 11; v12 <- next 12; v13 <- next 13; v14 <- next 14; v15 <- next 15
  v16 <- next 16; v17 <- next 17; v18 <- next 18; v19 <- next 19; v20 <- next 20; v21 <- next 21; v22 <- next 22; v23 <- next 23
  v24 <- next 24; v25 <- next 25; v26 <- next 26; v27 <- next 27; v28 <- next 28; v29 <- next 29; v30 <- next 30; v31 <- next 31
  v32 <- next 32; v33 <- next 33; v34 <- next 34; v35 <- next 35; v36 <- next 36; v37 <- next 37; v38 <- next 38; v39 <- next 39
  v40 <- next 40; v41 <- next 41; v42 <- next 42; v43 <- next 43; v44 <- next 44; v45 <- next 45; v46 <- next 46; v47 <- next 47
  v48 <- next 48; v49 <- next 49; v50 <- next 50; v51 <- next 51; v52 <- next 52; v53 <- next 53; v54 <- next 54; v55 <- next 55
  v56 <- next 56; v57 <- next 57; v58 <- next 58; v59 <- next 59; v60 <- next 60; v61 <- next 61; v62 <- next 62; v63 <- next 63
  action
  pure $! sum
    [ v0, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11, v12, v13, v14, v15
    , v16, v17, v18, v19, v20, v21, v22, v23, v24, v25, v26, v27, v28, v29, v30, v31
    , v32, v33, v34, v35, v36, v37, v38, v39, v40, v41, v42, v43, v44, v45, v46, v47
    , v48, v49, v50, v51, v52, v53, v54, v55, v56, v57, v58, v59, v60, v61, v62, v63
    ]
{-# NOINLINE underBigFrame #-}
