{-# LANGUAGE MagicHash, UnliftedFFITypes #-}

-- | Prints what the runtime says of Ledger's tables and stacks, or with an argument, leaks for a heap profile.
module Main (main) where

import Control.Exception
import Control.Monad
import Foreign (Ptr, StablePtr, newStablePtr, nullPtr)
import GHC.Exts
import GHC.Stack.CCS
import GHC.Stack.CloneStack
import Ledger
import System.Environment
import System.Mem

foreign import ccall unsafe oracle_begin :: IO ()
foreign import ccall unsafe oracle_stack :: StackSnapshot# -> IO ()
foreign import ccall unsafe oracle_static :: StablePtr a -> IO ()
foreign import ccall unsafe oracle_cost_centre :: Ptr CostCentre -> IO ()

here :: IO ()
here = cloneMyStack >>= \(StackSnapshot s) -> oracle_stack s
{-# NOINLINE here #-}

costCentres :: IO ()
costCentres = do
  let up ccs = unless (ccs == nullPtr) (ccsCC ccs >>= oracle_cost_centre >> ccsParent ccs >>= up)
  ccs <- getCurrentCCS ()
  up ccs
  ccsToStrings ccs >>= writeFile "rendered.txt" . renderStack

main :: IO ()
main = getArgs >>= \arguments -> if null arguments then tell else foldM_ leak [] [1 .. 4]
  where
    tell = do
      oracle_begin
      newStablePtr opening >>= oracle_static
      newStablePtr giveUp >>= oracle_static
      void (underThunk here)
      void (underTransaction here)
      void (underBigFrame (`deep` pure ()) here)
      void (deep 400 here)
      void (underThunk costCentres)
    leak entries k = do
      more <- evaluate (foldr post entries [k * 1000 .. k * 1000 + 999])
      _ <- evaluate (length more)
      let others = [e <+> k | e <- take 50 more] ++ [Größe k, k :+: k]
      _ <- evaluate (length others)
      performGC
      pure $! seq (sum [λscale k 1 e k 2 | e <- others]) (others ++ more)
