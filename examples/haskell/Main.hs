-- | Prints a thunk's address and the stack at a bad order, as a request that wherefrom resolves.
module Main (main) where

import Capture
import Control.Exception
import Control.Monad (when)
import System.Environment (getArgs)

total :: [Int] -> Double -> IO Double
total [] _ = pure 0
total (quantity : rest) price = do
  when (quantity < 0) $ do
    pointer <- infoPointer price
    stack <- rawStack 4096
    putStrLn =<< request [pointer] stack
  others <- total rest price
  pure (fromIntegral quantity * price + others)
{-# NOINLINE total #-}

main :: IO ()
main = do
  discount <- length <$> getArgs
  let price = 9.5 * 0.9 ^ discount
  result <- try (total [3, 1, -2] price)
  either (\e -> print (e :: ArithException)) (const (pure ())) result
